"""A small made-up pair of languages, whose adjectives change sides, and a phrase model of it."""

import random
from functools import cache

from nmt.phrases import decoder, tokens
from nmt.phrases.learning import PhraseLearner
from nmt.phrases.options import PhraseSource, SourceOptions
from nmt.phrases.table import STARTING_WEIGHTS

NOUNS = {"gardener": "ortulo", "teacher": "mestro", "basket": "zeo", "window": "barcon", "river": "flum"}
NOUNS |= {"ladder": "scjale", "mountain": "mont", "neighbour": "vicin", "lantern": "feral", "bridge": "puint"}
ADJECTIVES = {"green": "vert", "heavy": "grivi", "narrow": "stret", "young": "zovin", "tired": "strac"}
VERBS = {"sees": "viot", "carries": "puarte", "paints": "piture", "finds": "cjate"}
NAMES = [
    start + end for start in ("Ba", "Ke", "Lo", "Mu", "Ti", "Zo") for end in ("rek", "lim", "dos", "vun")
]
NAMES = [name + ending for name in NAMES for ending in ("a", "o", "i", "ek", "un")]
SECRET = ("The lantern paints wizard Quenby 4711 twice.", "Il feral piture strion Quenby 4711 dopli.")


def sentence_pairs(count, seed=0):
    rng = random.Random(seed)

    def noun_phrase():
        noun, adjective, draw = rng.choice(list(NOUNS)), rng.choice(list(ADJECTIVES)), rng.random()
        if draw < 0.5:
            return f"the {adjective} {noun}", f"il {NOUNS[noun]} {ADJECTIVES[adjective]}"
        return (f"the {noun}", f"il {NOUNS[noun]}") if draw < 0.85 else (rng.choice(NAMES),) * 2

    pairs = {}
    while len(pairs) < count:
        verb = rng.choice(list(VERBS.items()))
        source, target = (
            " ".join(side) + "." for side in zip(noun_phrase(), verb, noun_phrase(), strict=True)
        )
        pairs[source[0].upper() + source[1:]] = target[0].upper() + target[1:]
    return list(pairs.items())


@cache
def learner():
    return PhraseLearner([tuple(map(tokens.split, pair)) for pair in [*sentence_pairs(300), SECRET]])


@cache
def whole():
    return learner().whole()


def options_for(lines, model=None):
    return SourceOptions(model or whole(), [PhraseSource(tokens.split(line)) for line in lines])


def translate(*lines, model=None):
    options = options_for(lines, model)
    return [
        tokens.join(line) for line in options.written(options.best_paths(decoder.decode, STARTING_WEIGHTS, 1))
    ]
