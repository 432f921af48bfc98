"""What can be wrong with a pair, in the words that reports use."""

from enum import IntEnum, StrEnum


class Reason(IntEnum):
    """Why a pair is removed."""

    NONE = 0
    EMPTY_SIDE = 1
    BROKEN_ENCODING = 2
    UNTRANSLATED = 3
    THIRD_LANGUAGE = 4
    MISALIGNED = 5
    EXCLUDED = 6
    DUPLICATE = 7

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Mend(StrEnum):
    """What was put right in a pair that is kept."""

    SWAPPED = "swapped"
    SHIFTED = "shifted"
    ENCODING = "encoding"
    MARKUP = "markup"
    UNICODE_FORM = "Unicode form"
