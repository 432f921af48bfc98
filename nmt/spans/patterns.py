"""What must come through a translation as it is. Each pattern takes time linear in the line's length."""

import re
from functools import cache

import regex

from nmt.text.numbers import WRITTEN
from nmt.text.words import HIDDEN, SHOWN, UNSPACED

STAND_INS = "⒜⒝⒞⒟⒠⒡⒢⒣"  # for the placeholders of a line, in training and for a model that has learned them
ESCAPED_PUNCTUATION = ("&apos;", "&quot;")  # tokenised corpora have these as text

ADDRESS = rf"""
      (?<![a-z0-9])(?:(?:https?|s?ftp|file)://|www\.)       # a URL, less the punctuation after it
      (?:[.,;:!?']*+(?:\{{\{{?[^{{}}]{{1,100}}+\}}\}}?|\([^\s()]*+\)|\[[^\s\[\]]*+\]
        |[^\s<>"()\[\]`“”„‘’«».,;:!?'{UNSPACED}]))++
    | (?<![a-z0-9_.+-])[a-z0-9_.+-]++@[a-z0-9-]++(?:\.[a-z0-9-]++)++  # an e-mail address
"""

_GLUE = r"[\p{Cased}\d]"
_CURRENCIES = "EUR|USD|GBP|CHF|JPY|CNY|INR|RUB|BRL|MXN|CAD|AUD|NGN|KES|ZAR|SEK|NOK|DKK|PLN|CZK|TRY"
UNIT_WORD = rf"""(?:
      (?:[kcdmµμn]?m|[kmµμ]?g|mcg|[mcd]?[lL]|mmol|ms|min|h|s|ft|mi|lbs?|oz|ha|k?cal|IU|IE)[²³]?
      (?:/(?:h|s|kg|[md]?[lL]|m[²³]?))?
    | [kKMGT]i?[Bb](?:it)?(?:/s|ps)? | [kMG]?(?:Hz|Wh?) | [mk]?V | mAh? | [hk]?Pa | dB | mph | px | dpi
    | K[MG] | [CM]M | M[GL] | [кмс]?м | [км]г | мл | {_CURRENCIES}
    | (?i:euros?|cents?|dollars?|dólar(?:es)?|franken|pesos?|rupees?|yen|yuan|naira))(?![\w'’-])"""
_UNIT = rf"(?:°\s?[CFK]\b|[\p{{Sc}}%‰°](?!\s?\d)|{UNIT_WORD})"
_CODE = r"""
      [A-Z]{2}\d\d(?:[ ]?[A-Z\d]{4}){2,7}+(?:[ ]?[A-Z\d]{1,3})?         # an IBAN
    | (?=(?:[-+ /().]{0,2}\d){7})                                       # a phone or card number
      (?:\+\d{1,3}|\(\d{2,5}\)|0\d{1,5}(?=[ /])|\d{4}(?=[ ]\d{4}[ ]\d))
      (?:[ ]?[-/.]?[ ]?(?:\(\d{1,5}\)|\d++)){1,8}+
    | (?:[vV]|(?<=(?i:versi[oó]ne?)[ ])(?=\d++\.))\d++(?:\.\d++)*+      # a version
      (?:[-+]?[a-z][a-z\d]*+(?:\.\d++)?)?
    | \d++(?:\.\d++){2,3}+(?:[-+]?[a-z]{1,8}+\.?\d++|-[a-z]++)
    | (?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}+(?![.,]\d) | \d(?:[.,]\d++)?[eE][-+]?\d++"""
_LOWERED, _RAISED = r"[\u2080-\u209c]", r"[²³¹\u2070-\u207f]"
# After any other word, a raised digit is the mark of a note.
_FORMULA = rf"""
    (?: (?:[A-Z][a-z]?){{1,8}}+(?:{_LOWERED}|{_RAISED}?[⁺⁻]) | [a-z]{_LOWERED}
      | (?:[cdkmµμ]m|ft|mc|[b-z])[²³⁻] )
    (?:[A-Za-z]|{_LOWERED}|{_RAISED})*+
"""
_PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]"

ALWAYS = regex.compile(
    rf"""
      (?P<mark>[0-9\#*]\ufe0f?\u20e3                       # a keycap
        | {_PICTURE}(?:{_PICTURE}|[\u200d\ufe0e\ufe0f\U000e0020-\U000e007f])*+
        | ^(?:[-*+>•]|\#{{1,6}}|\(?(?:\d{{1,3}}|[a-z]|[ivx]{{2,4}})\))(?=\s)   # an item, a heading
        | (?<=^|[.!?]\s)(?:[–—•]|-(?=\s?\p{{Lu}})) | ^(?:…|\.{{3}})           # a speaker's turn, or a sequel
        | (?<=^|\s)[:;]-?[()](?!\S) | [{SHOWN}{HIDDEN}{STAND_INS}])
    | (?P<code>(?<!{_GLUE}|\d[.,])(?:{_CODE})(?!{_GLUE}))
    | (?P<name>(?<!{_GLUE})\p{{Lu}}{{1,8}}+(?:\d|&\p{{Lu}})[\p{{Lu}}\d]*+(?!{_GLUE}|[.,:]\d))  # A4, R&D
    | (?P<formula>(?<!\p{{Cased}}){_FORMULA})                # H₂O, m²
    | (?P<number>(?:(?<![^\s("„“«])(?:[-−+±]|–(?=\d)))?
        (?:(?:(?:\b[A-Z]{{1,2}})?\p{{Sc}}|\b(?:{_CURRENCIES}))\s?)?
        (?:{WRITTEN})(?:\s?{_UNIT})?)
    """,
    regex.VERBOSE,
)
SYMBOL = regex.compile(r"[\p{S}\p{P}\p{No}\p{Co}]")

_SIZE = r"(?:\*(?:\d{1,3}\$)?|\d{0,9})"
# A directive of printf is `%`, which argument, flags, a width and precision, and a conversion.
PRINTF_ARGUMENT = r"(?:\([^()%]*+\)|\d{1,3}\$|\[\d+\])?"
PRINTF_SIZES = rf"{_SIZE}(?:\.{_SIZE})?"
PRINTF_CONVERSION = r"(?:<PRI\w+>|(?:hh?|ll?|[Ljzt])[diuoxXnfFeEgGaAcs]|[A-Za-z@])"
# Where no flag says that it is one: not the percent sign after a number, and not the start of a word.
_ANY_PRINTF = rf"""%(?<!\d%|(?<![%\d])\d{{1,9}}\s%)(?!\(){PRINTF_ARGUMENT}[-+\#0']{{0,3}}{PRINTF_SIZES}
    {PRINTF_CONVERSION}(?!(?<!>)(?:\p{{Ll}}|\p{{Lu}}{{2}}))"""

_NAME = r"[A-Za-z_][\w.:-]{0,100}+"
# In `x<y and y>z` or `<not found>`, nothing is an attribute.
_ATTRIBUTES = r"""(?:\s(?:(?=[^<>]{0,200}=|\s*/?>)|(?<=<(?:input|details|button|video|audio|option)\s))
    (?:[^<>"']|"[^"]{0,2000}+"|'[^']{0,2000}+'){0,2000}?)?"""
_ICU_CASE = r"\s*+[=\w]{1,50}+\s*+\{"
PROGRAM_MARKUP = rf"""
      (?P<code><(?P<holder>ph|bpt|ept|it|ut|code|kbd|script|style){_ATTRIBUTES}(?<!/)>
        (?:(?!</?(?P=holder)\b).){{0,5000}}+</(?P=holder)>)  # elements that hold code, not text
    | (?P<tag><(?P<closes>/)?(?P<element>{_NAME}|\d{{1,4}}){_ATTRIBUTES}(?P<empty>/)?>)
    | (?P<comment><!--(?:(?!<!--|-->).){{0,5000}}+-->|<[!?][^<>]{{0,500}}+>)
    | (?P<branch>\{{\s*+\w{{1,50}}+\s*+,\s*+(?:plural|select|selectordinal)\s*+,
        (?:\s*+offset:\d+)?{_ICU_CASE})
    | (?P<escape>(?:\\[nrtN])++|&nbsp;|\\u00[Aa]0)
    | (?P<entity>&(?:[A-Za-z]\w{{1,30}}+|\#\d{{1,7}}+|\#[xX][0-9A-Fa-f]{{1,6}}+);|%%
        | \\u[0-9A-Fa-f]{{4}} | \{{\\[^{{}}]{{1,100}}+\}})                         # a subtitle's style
    | (?P<emoticon>(?<![\w:])(?::(?:[a-z][-+\w]{{1,40}}+|[-+]1):)++(?![\w`]))
    | (?P<placeholder>&\w{{1,50}}+(?:\.\w{{1,50}}+)++;)                             # an entity of a DTD
    | (?P<placeholder>%(?:\d\$)?\#@\w{{1,100}}+@)                                   # Apple's plurals
    | (?P<ordered>\{{(?:[!:][^{{}}]{{0,30}}+)?\}}    # {{}}, {{:.2f}}
        | (?<!\d|\d\s(?=%\p{{Ll}}{{2}}))%[-+\#0']{{0,3}}
          (?:\d{{1,3}}|\*)?(?:\.(?:\d{{1,3}}|\*))?(?:hh?|ll?|[Lzjt])?
          (?:[sdiufeEgGxXocpr](?![A-Z_]{{1,30}}%)|@))                               # %s, %5.2f
    | (?P<placeholder>\{{\{{[^{{}}]{{1,100}}+\}}\}}
        | [$%\#]?\{{(?:[^{{}}]|\{{\w{{1,30}}+\}}){{1,300}}+\}}    # Python, ICU, Fluent, Ruby, shell
        | %(?:\(\w{{1,100}}+\)|<\w{{1,100}}+>|\d{{1,2}}\$)[-+\#0]?\d{{0,3}}(?:\.\d+)?l{{0,2}}[A-Za-z@]
        | %[A-Za-z_]\w{{1,100}}+% | (?<!\d)%L?\d{{1,2}}(?!\d)      # Windows, Qt
        | \$(?:[A-Za-z_][A-Za-z0-9_]*+\$?|(?<![A-Z]\$)\d(?![.,]?\d)|[@*\#?]|\([^()]{{1,100}}+\))
        | (?<![\w:]):[a-z_][A-Za-z0-9_]*+(?!:?`|\w)
        | \[X\d{{1,9}}+X\])                                         # Weblate's
    | (?=%\[)(?P<placeholder>{_ANY_PRINTF}) | (?P<ordered>{_ANY_PRINTF})            # %[1]d; %S, %<PRIu64>
"""
NUMERIC = regex.compile(r"(?i)^%[^{]*[diufeg]$|^#$|:[^{}]*[df]\}|count|num|total|amount|\Wn\W|^\$\d")
_INLINE_CODE = r"""(?::[\w:-]{1,30}:)?
    (?:``[^`]{1,300}+``|(?<!\w)`[^`\s][^`]{0,300}+`(?!\w)|`[^`]{1,300}+`(?=_))"""
_LIGHT_MARKUP = rf"""
      (?P<link>(?P<closes>\](?:\((?:[^\s()]|\([^\s()]*+\)){{1,2000}}+(?:\s"[^"]{{0,200}}")?\)|\[[^\[\]\d]{{1,50}}+\])
        | \s<[^<>`]{{1,2000}}+>`__?)
        | !?\[(?=(?:[^\[\]]){{0,500}}+\](?:\(\S|\[\D)) | `(?=[^`<]{{1,300}}+(?<=\s)<[^<>`]{{1,2000}}+>`_))
    | (?P<tag>\[(?P<closes>/)(?P<element>\w{{1,20}}+)\]                             # BBCode
        | \[(?P<element>\w{{1,20}}+)(?:[ =][^\[\]]{{1,300}}+)?\](?=.{{0,500}}?\[/(?P=element)\]))
    | {_INLINE_CODE}(?:[+/-]?{_INLINE_CODE})*+ | \[[a-z_-]{{1,30}}+\s\w{{1,30}}+=[^\[\]]{{1,300}}+\]
    | (?<![\w&/])(?:\#\p{{L}}\w*+|@\w++(?:[.@-]\w++)*+)                            # a hashtag, a mention
    | (?P<key>[_&])(?=(?P<letter>\p{{L}}))(?!\w*+[;=])                              # _File, E&xit, sa&ve
      (?:(?<![\w&%$/{{(<-].)|(?=\p{{Ll}})(?<=\b\p{{Lu}}\p{{Ll}}*.)|(?=\p{{Ll}})(?<=\p{{Ll}}&)(?!.*\w\.$))
      (?!(?<=_).*_)
    | \((?P<key>[_&])(?P<letter>[A-Z])\)
    | (?<![^\s(\['"‘“„»«,/|])(?:--[A-Za-z][-A-Za-z0-9]*+(?:\[?=[-\w]++\]?)?         # --color[=WHEN]
        | ~?\.{{0,2}}(?:/[-\w]++(?:\.\w++)*+){{2,}}+/? | [A-Z]:(?:\\[-\w]++(?:\.\w++)*+)++)   # /etc/passwd
    | (?<![\w.-])(?:_*+[A-Za-z0-9]++(?:_++[A-Za-z0-9]++)++_*+(?<!\b\p{{Lu}}\p{{Ll}}*_\p{{Ll}}+)   # user_name
        | [A-Za-z][\w.]*+\(\))
    | (?P<emphasis>(?<![\w*~])(?:\*{{1,3}}+|_{{1,2}}+|~~)(?=[^\s*_])
        | (?<=[^\s*_])(?:\*{{1,3}}+|_{{1,2}}+|~~)(?!\w))
"""
MAY_HAVE_MARKUP = re.compile(
    r"[%{<&$\\#@*`_~]|[:/](?<!\w.)\S|://|\][(\[]|\[(?:/|\S+ \w+=)|--\w|\(\)|(?i:ww)\."
)

# These stand for no word.
SILENT_ELEMENTS = {"img", "input", "wbr", "meta", "script", "style", "bx", "ex", "sc", "ec", "it", "ut"}
BLOCK_ELEMENTS = {
    *("p", "div", "li", "ul", "ol", "dt", "dd", "td", "th", "tr", "table", "title", "blockquote", "hr"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "option", "caption"),
}


@cache
def protected() -> regex.Pattern[str]:
    """Tags and placeholders alone."""
    return regex.compile(PROGRAM_MARKUP, regex.VERBOSE)


@cache
def markup(branches: bool = False) -> regex.Pattern[str]:
    """With `branches`, for an ICU plural or select: its syntax divides the line, and `#` is the number.

    It is one pattern, since a tag may hold an address, and an address a placeholder.
    """
    more = rf"| (?P<branch>\}}(?:{_ICU_CASE}|\s*+\}})) | (?P<placeholder>\#)" if branches else ""
    return regex.compile(f"(?i:{ADDRESS}) | {PROGRAM_MARKUP} {more} | {_LIGHT_MARKUP}", regex.VERBOSE)
