"""What must come through a translation as it is. Each pattern takes time linear in the line's length."""

from functools import cache

import regex

from nmt.text.numbers import WRITTEN
from nmt.text.words import HIDDEN, SHOWN, UNSPACED

ADDRESS = rf"""
      (?<![a-z0-9])(?:(?:https?|s?ftp|file)://|www\.)       # a URL, less the punctuation after it
      (?:[.,;:!?']*+(?:[^\s<>"()“”„‘’«».,;:!?'{UNSPACED}]|\([^\s()]*+\)))++
    | (?<![a-z0-9_.+-])[a-z0-9_.+-]++@[a-z0-9-]++(?:\.[a-z0-9-]++)++  # an e-mail address
"""

_GLUE = r"[\p{Cased}\d]"
_UNIT = r"(?:°[CFK]\b|[\p{Sc}%‰°])"
_LOWERED, _RAISED = r"[\u2080-\u209c]", r"[²³¹\u2070-\u207f]"
# After any other word, a raised digit is the mark of a note.
_FORMULA = rf"""
    (?: (?:[A-Z][a-z]?){{1,8}}+(?:{_LOWERED}|{_RAISED}?[⁺⁻]) | [a-z]{_LOWERED}
      | (?:[cdkmµμ]m|ft|mc|[b-z])[²³⁻] )
    (?:[A-Za-z]|{_LOWERED}|{_RAISED})*+
"""
_PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]"

ADDRESSES = regex.compile(ADDRESS, regex.VERBOSE | regex.IGNORECASE)
ALWAYS = regex.compile(
    rf"""
      (?P<mark>[0-9\#*]\ufe0f?\u20e3                       # a keycap
        | {_PICTURE}(?:{_PICTURE}|[\u200d\ufe0e\ufe0f\U000e0020-\U000e007f])*+
        | ^(?:[-*+>]|\#{{1,6}})(?=\s)                      # an item of a list, a quotation, a heading
        | [{SHOWN}{HIDDEN}])
    | (?P<name>(?<!{_GLUE})\p{{Lu}}{{1,8}}+\d[\p{{Lu}}\d]*+(?!{_GLUE}|[.,:]\d))   # A4, H1N1
    | (?P<formula>(?<!\p{{Cased}}){_FORMULA})                # H₂O, m²
    | (?P<number>(?:(?<![^\s(])[-−+±])?(?:\p{{Sc}}\s?)?(?P<digits>{WRITTEN})(?:\s?{_UNIT}(?!\s?\d))?)
    | (?P<symbol>[\p{{S}}\p{{P}}\p{{No}}\p{{Co}}])          # if the model has not seen it
    """,
    regex.VERBOSE,
)

_SIZE = r"(?:\*(?:\d{1,3}\$)?|\d{0,9})"
# A directive of printf is `%`, which argument, flags, a width and precision, and a conversion.
PRINTF_ARGUMENT = r"(?:\([^()%]*+\)|\d{1,3}\$|\[\d+\])?"
PRINTF_SIZES = rf"{_SIZE}(?:\.{_SIZE})?"
PRINTF_CONVERSION = r"(?:<PRI\w+>|(?:hh?|ll?|[Ljzt])[diuoxXnfFeEgGaAcs]|[A-Za-z@])"
# Where no flag says that it is one: not the percent sign after a number, and not the start of a word.
_ANY_PRINTF = rf"""%(?<!\d%|(?<![%\d])\d{{1,9}}\s%)(?!\(){PRINTF_ARGUMENT}[-+\#0']{{0,3}}{PRINTF_SIZES}
    {PRINTF_CONVERSION}(?!(?<!>)(?:\p{{Ll}}|\p{{Lu}}{{2}}))"""

_NAME = r"[A-Za-z_][\w.:-]{0,100}+"
_ATTRIBUTES = r"""(?:\s(?:[^<>"']|"[^"]{0,2000}+"|'[^']{0,2000}+'){0,2000}?)?"""
_ICU_CASE = r"\s*+[=\w]{1,50}+\s*+\{"
_PROTECTED = rf"""
      (?P<code><(?P<holder>ph|bpt|ept|it|ut|code|kbd|script|style){_ATTRIBUTES}(?<!/)>
        (?:(?!</?(?P=holder)\b).){{0,5000}}+</(?P=holder)>)  # elements that hold code, not text
    | (?P<tag><(?P<closes>/)?(?P<element>{_NAME}|\d{{1,4}}){_ATTRIBUTES}(?P<empty>/)?>)
    | (?P<comment><!--(?:(?!<!--|-->).){{0,5000}}+-->|<[!?][^<>]{{0,500}}+>)
    | (?P<branch>\{{\s*+\w{{1,50}}+\s*+,\s*+(?:plural|select|selectordinal)\s*+,
        (?:\s*+offset:\d+)?{_ICU_CASE})
    | (?P<escape>\\[nrt]|&nbsp;)
    | (?P<entity>&(?:[A-Za-z]\w{{1,30}}+|\#\d{{1,7}}+|\#[xX][0-9A-Fa-f]{{1,6}}+);|%%)
    | (?P<placeholder>%(?:\d\$)?\#@\w{{1,100}}+@)                                   # Apple's plurals
    | (?P<ordered>\{{(?:[!:][^{{}}]{{0,30}}+)?\}}                                  # {{}}, {{:.2f}}
        | (?<!\d)%[-+\#0']{{0,3}}(?:\d{{1,3}}|\*)?(?:\.(?:\d{{1,3}}|\*))?(?:hh?|ll?|[Lzjt])?
          (?:[sdiufeEgGxXocpr](?![A-Z_]{{1,30}}%)|@))                               # %s, %5.2f
    | (?P<placeholder>\{{\{{[^{{}}]{{1,100}}+\}}\}}
        | [$%\#]?\{{(?:[^{{}}]|\{{\w{{1,30}}+\}}){{1,100}}+\}}    # Python, ICU, Fluent, Ruby, shell
        | %(?:\(\w{{1,100}}+\)|<\w{{1,100}}+>|\d{{1,2}}\$)[-+\#0]?\d{{0,3}}(?:\.\d+)?l{{0,2}}[A-Za-z@]
        | %[A-Za-z_]\w{{1,100}}+% | (?<!\d)%L?\d{{1,2}}(?!\d)      # Windows, Qt
        | \$(?:[A-Za-z_][A-Za-z0-9_]*+\$?|\d(?![.,]?\d)|[@*\#?]|\([^()]{{1,100}}+\))
        | (?<![\w:]):[a-z_][A-Za-z0-9_]*+
        | \[X\d{{1,9}}+X\])                                         # Weblate's
    | (?=%\[)(?P<placeholder>{_ANY_PRINTF}) | (?P<ordered>{_ANY_PRINTF})            # %[1]d; %S, %<PRIu64>
"""
PROTECTED = regex.compile(_PROTECTED, regex.VERBOSE)
NUMERIC = regex.compile(r"(?i)^%[^{]*[diufeg]$|^#$|:[^{}]*[df]\}|count|num|total|amount|\Wn\W")

# These stand for no word.
SILENT_ELEMENTS = {"img", "input", "wbr", "meta", "script", "style", "bx", "ex", "sc", "ec", "it", "ut"}
BLOCK_ELEMENTS = {
    *("p", "div", "li", "ul", "ol", "dt", "dd", "td", "th", "tr", "table", "title", "blockquote", "hr"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "option", "caption"),
}


@cache
def protected_or_address(branches: bool) -> regex.Pattern[str]:
    """With `branches`, for an ICU plural or select: its syntax divides the line, and `#` is the number."""
    more = rf"| (?P<branch>\}}(?:{_ICU_CASE}|\s*+\}})) | (?P<placeholder>\#)" if branches else ""
    return regex.compile(f"(?P<address>(?i:{ADDRESS})) | {_PROTECTED} {more}", regex.VERBOSE)
