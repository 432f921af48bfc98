"""The demo's corpus: English and German from one small grammar.

Each English sentence has exactly one translation, but finding it takes more than a dictionary.
Articles and adjectives agree in gender, number and case; verbs agree with the subject and choose
their object's case; the finite verb comes second in a main clause and last in a subordinate one.
"""

import random
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml

LANGS = ("en", "de")
HELD_OUT = 200  # pairs for validation, and as many for the test

Words = Sequence[str]  # in English and in German


@cache
def grammar() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def noun_phrase(rng: random.Random, case: str, plural: bool) -> Words:
    noun = rng.choice(grammar()["nouns"])
    form = grammar()["cases"][case]["plural" if plural else noun["gender"]]
    english, german = noun["plural" if plural else "singular"]
    if plural and case == "dative" and not german.endswith("n"):
        german += "n"

    article = rng.choice(["the", "my"] if plural else ["the", "my", "a"])
    if rng.random() < 0.4:
        adjective, ending = rng.choice(grammar()["adjectives"]), form["weak" if article == "the" else "mixed"]
        english, german = f"{adjective[0]} {english}", f"{adjective[1]}{ending} {german}"
    if article == "the":
        return f"the {english}", f"{form['the']} {german}"
    if article == "my":
        return f"my {english}", f"m{form['a']} {german}"
    return f"{'an' if english[0] in 'aeiou' else 'a'} {english}", f"{form['a']} {german}"


def verb_forms(rng: random.Random, verb: dict[str, Any], plural: bool) -> tuple[Words, Words]:
    """The finite verb, and the participle or infinitive that goes with it, if any."""
    tense = rng.choice(["present", "perfect", "modal"])
    if tense == "perfect":
        return grammar()["auxiliaries"][verb.get("perfect", "haben")][plural], verb["participle"]
    if tense == "modal":
        return rng.choice(grammar()["modals"])[plural], verb["plain"]
    return verb["plain" if plural else "singular"], ("", "")


def sentence(rng: random.Random) -> tuple[str, str]:
    verb, plural = rng.choice(grammar()["verbs"]), rng.random() < 0.35
    subject = noun_phrase(rng, "nominative", plural)
    finite, other = verb_forms(rng, verb, plural)
    object_ = noun_phrase(rng, verb.get("case", "accusative"), rng.random() < 0.35)

    english = [subject, finite, other, object_]
    kind = rng.choice(["statement", "adverb first", "subordinate"])
    if kind == "adverb first":
        adverb = rng.choice(grammar()["adverbs"])
        english, german = [adverb, *english], [adverb, finite, subject, object_, other]
    elif kind == "subordinate":
        opening = rng.choice(grammar()["openings"])
        english, german = [opening, *english], [opening, subject, object_, other, finite]
    else:
        german = [subject, finite, object_, other]
    return _written([words[0] for words in english]), _written([words[1] for words in german])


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
