"""The demo's corpus: English and German from one small grammar.

Each English sentence has exactly one translation, but finding it takes more than a dictionary.
Articles and adjectives agree in gender, number and case; verbs agree with the subject and choose
their object's case; the finite verb comes second in a main clause and last in a subordinate one.
"""

import random
from functools import lru_cache
from typing import NamedTuple

LANGS = ("en", "de")
HELD_OUT = 200  # pairs for validation, and as many for the test

MASCULINE, FEMININE, NEUTER, PLURAL = range(4)
NOMINATIVE, ACCUSATIVE, DATIVE = range(3)

# By case, then by gender or plural.
DEFINITE = [("der", "die", "das", "die"), ("den", "die", "das", "die"), ("dem", "der", "dem", "den")]
EIN_ENDINGS = [("", "e", "", "e"), ("en", "e", "", "e"), ("em", "er", "em", "en")]
WEAK_ENDINGS = [("e", "e", "e", "en"), ("en", "e", "e", "en"), ("en", "en", "en", "en")]
MIXED_ENDINGS = [("er", "e", "es", "en"), ("en", "e", "es", "en"), ("en", "en", "en", "en")]


class Words(NamedTuple):
    english: str
    german: str


class Noun(NamedTuple):
    singular: Words
    plural: Words
    gender: int


class Verb(NamedTuple):
    plain: Words  # the infinitive, which is also the plural
    singular: Words
    participle: Words
    case: int = ACCUSATIVE
    of_motion: bool = False  # makes its perfect with `sein`


NOUNS = [
    Noun(Words("dog", "Hund"), Words("dogs", "Hunde"), MASCULINE),
    Noun(Words("man", "Mann"), Words("men", "Männer"), MASCULINE),
    Noun(Words("bird", "Vogel"), Words("birds", "Vögel"), MASCULINE),
    Noun(Words("king", "König"), Words("kings", "Könige"), MASCULINE),
    Noun(Words("cat", "Katze"), Words("cats", "Katzen"), FEMININE),
    Noun(Words("woman", "Frau"), Words("women", "Frauen"), FEMININE),
    Noun(Words("mouse", "Maus"), Words("mice", "Mäuse"), FEMININE),
    Noun(Words("cow", "Kuh"), Words("cows", "Kühe"), FEMININE),
    Noun(Words("child", "Kind"), Words("children", "Kinder"), NEUTER),
    Noun(Words("horse", "Pferd"), Words("horses", "Pferde"), NEUTER),
    Noun(Words("girl", "Mädchen"), Words("girls", "Mädchen"), NEUTER),
    Noun(Words("pig", "Schwein"), Words("pigs", "Schweine"), NEUTER),
]
ADJECTIVES = [Words("small", "klein"), Words("old", "alt"), Words("young", "jung"), Words("clever", "klug")]
VERBS = [
    Verb(Words("see", "sehen"), Words("sees", "sieht"), Words("seen", "gesehen")),
    Verb(Words("find", "finden"), Words("finds", "findet"), Words("found", "gefunden")),
    Verb(Words("hear", "hören"), Words("hears", "hört"), Words("heard", "gehört")),
    Verb(Words("visit", "besuchen"), Words("visits", "besucht"), Words("visited", "besucht")),
    Verb(Words("paint", "malen"), Words("paints", "malt"), Words("painted", "gemalt")),
    Verb(Words("help", "helfen"), Words("helps", "hilft"), Words("helped", "geholfen"), DATIVE),
    Verb(Words("thank", "danken"), Words("thanks", "dankt"), Words("thanked", "gedankt"), DATIVE),
    Verb(Words("follow", "folgen"), Words("follows", "folgt"), Words("followed", "gefolgt"), DATIVE, True),
]
# Singular, then plural.
HAVE = (Words("has", "hat"), Words("have", "haben"))
HAVE_MOVED = (Words("has", "ist"), Words("have", "sind"))
MODALS = [(Words("can", "kann"), Words("can", "können")), (Words("must", "muss"), Words("must", "müssen"))]
ADVERBS = [Words("today", "heute"), Words("now", "jetzt"), Words("perhaps", "vielleicht")]
OPENINGS = [Words("I know that", "ich weiß, dass"), Words("we ask whether", "wir fragen, ob")]


def noun_phrase(rng: random.Random, case: int, plural: bool) -> Words:
    noun = rng.choice(NOUNS)
    form = PLURAL if plural else noun.gender
    english, german = noun.plural if plural else noun.singular
    if plural and case == DATIVE and not german.endswith("n"):
        german += "n"

    article = rng.choice(["the", "my"] if plural else ["the", "my", "a"])
    if rng.random() < 0.4:
        adjective = rng.choice(ADJECTIVES)
        ending = (WEAK_ENDINGS if article == "the" else MIXED_ENDINGS)[case][form]
        english, german = f"{adjective.english} {english}", f"{adjective.german}{ending} {german}"
    if article == "the":
        return Words(f"the {english}", f"{DEFINITE[case][form]} {german}")
    if article == "my":
        return Words(f"my {english}", f"mein{EIN_ENDINGS[case][form]} {german}")
    return Words(
        f"{'an' if english[0] in 'aeiou' else 'a'} {english}", f"ein{EIN_ENDINGS[case][form]} {german}"
    )


def verb_forms(rng: random.Random, verb: Verb, plural: bool) -> tuple[Words, Words]:
    """The finite verb, and the participle or infinitive that goes with it, if any."""
    tense = rng.choice(["present", "perfect", "modal"])
    if tense == "perfect":
        return (HAVE_MOVED if verb.of_motion else HAVE)[plural], verb.participle
    if tense == "modal":
        return rng.choice(MODALS)[plural], verb.plain
    return verb.plain if plural else verb.singular, Words("", "")


def sentence(rng: random.Random) -> tuple[str, str]:
    verb, plural = rng.choice(VERBS), rng.random() < 0.35
    subject = noun_phrase(rng, NOMINATIVE, plural)
    finite, other = verb_forms(rng, verb, plural)
    object_ = noun_phrase(rng, verb.case, rng.random() < 0.35)

    english = [subject, finite, other, object_]
    kind = rng.choice(["statement", "adverb first", "subordinate"])
    if kind == "adverb first":
        adverb = rng.choice(ADVERBS)
        english, german = [adverb, *english], [adverb, finite, subject, object_, other]
    elif kind == "subordinate":
        opening = rng.choice(OPENINGS)
        english, german = [opening, *english], [opening, subject, object_, other, finite]
    else:
        german = [subject, finite, object_, other]
    return _written([words.english for words in english]), _written([words.german for words in german])


def _written(parts: list[str]) -> str:
    text = " ".join(filter(None, parts))
    return text[0].upper() + text[1:] + "."


@lru_cache(maxsize=3)
def distinct_pairs(count: int) -> tuple[tuple[str, str], ...]:
    """The start of one fixed sequence in which no sentence repeats."""
    rng = random.Random(0)
    pairs: dict[str, str] = {}
    while len(pairs) < count:
        pairs.setdefault(*sentence(rng))
    return tuple(pairs.items())
