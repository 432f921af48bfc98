"""The words that negate, in languages that have words for it. The lists are model-written.

A small corpus has too few for the word table to be sure of them, and a lost one is the worst error.
"""

import re
from functools import lru_cache

from nmt.text.languages import language_of

# For each language, the words that surely negate, and after `|` what else may stand for one in a translation.
_WORDS = {
    "cs": r"ne není nejsou nikdy nikdo nic bez žádn\w+ | ne\w+ ani bez\w+",
    "da": r"ikke ingen intet aldrig uden | ej hverken u\w{4,} \w+løs\w*",
    "de": r"nicht nichts kein(?:e[mnrs]?)? nie niemals niemand\w* ohne weder"
    r" | nein kaum kein\w+ nirgend\w+ un\w{4,} \w+(?:los|frei)\w*",
    "en": r"not never nobody nothing none neither without cannot no(?![,.!]) \w+n['’]t"
    r" | no non nor nowhere hardly lack\w* un\w{4,} \w+less\w* \w+n.?&apos;t",
    "es": r"no nunca nadie nada sin ning[uú]n\w* jamás tampoco | ni",
    "fr": r"ne n(?=['’]) jamais rien aucune? sans | pas non ni nul\w* personne",
    "id": r"tidak bukan tanpa belum jangan | tak tiada",
    "it": r"non mai nessun\w* niente senza | no né nulla",
    "nl": r"niet geen nooit niemand niets zonder | nee noch nergens on\w{4,} \w+lo(?:os|ze)",
    "pl": r"nie nigdy nikt nic bez żad\w+ | nie\w+ ani brak\w* bez\w+",
    "pt": r"não nunca ninguém nada sem nenhum\w* | nem jamais",
    "ro": r"nu niciodată nimeni nimic fără | nici\w* n(?=-) ne\w{4,}",
    "ru": r"не нет никогда никто ничего без | не\w+ ни\w* бе[зс]\w+",
    "sv": r"inte ingen inget inga aldrig | utan ej varken o\w{5,} \w+lös\w*",
    "uk": r"не немає ніколи ніхто нічого без | не\w+ ні\w* без\w+",
    "vi": r"không(?!.(?:khí|gian)) chẳng chưa đừng | không chả vô bất thiếu",
}


class NegationCheck:
    """It finds nothing unless both languages are listed."""

    def __init__(self, langs: tuple[str, str]) -> None:
        source, target = (_WORDS.get(language_of(lang) or "", "") for lang in langs)
        self._sure = _any_of(source.partition(" | ")[0] if target else "")
        self._may_negate = lru_cache(maxsize=50_000)(self._sure.search)  # by word, which is much faster
        self._possible = _any_of(target.replace(" | ", " "))

    def lost(self, source: str, translation: str) -> list[str]:
        """The source's negation, if the translation has none at all."""
        source = source.lower()
        found = any(map(self._may_negate, source.split())) and self._sure.search(source)
        return [found[0]] if found and not self._possible.search(translation.lower()) else []


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b" if words else "(?!)")
