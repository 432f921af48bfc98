"""Plants five kinds of fault, in equal numbers, in a sound corpus."""

import random
from collections.abc import Sequence
from typing import NamedTuple

Pair = tuple[str, str]

FAULTS = ("shifted", "copy", "swapped", "random", "third language")
BLOCK_LENGTHS = (10, 60)
LONGEST_SHIFT = 3


class Damaged(NamedTuple):
    pairs: list[Pair]
    faults: dict[int, str]  # by index


def plant(sound: Sequence[Pair], foreign: Sequence[Pair], share: float, seed: int) -> Damaged:
    """`foreign` pairs have a side in a third language. They may well be true translations."""
    rng, each = random.Random(seed), round(share * len(sound) / len(FAULTS))
    pairs, faults = list(sound), dict[int, str]()
    while len(faults) < each:
        length = min(rng.randint(*BLOCK_LENGTHS), max(each - len(faults), BLOCK_LENGTHS[0]))
        start, shift = rng.randrange(len(sound) - length), rng.choice([-1, 1]) * rng.randint(1, LONGEST_SHIFT)
        if faults.keys().isdisjoint(range(start - 1, start + length + 1)):
            for step in range(length):
                pairs[start + step] = sound[start + step][0], sound[start + (step + shift) % length][1]
                faults[start + step] = "shifted"
    free = rng.sample([index for index in range(len(sound)) if index not in faults], 4 * each)
    others = rng.sample(foreign, len(foreign))
    for number, index in enumerate(free):
        source, target = sound[index]
        faults[index] = fault = FAULTS[1 + number % 4]
        pairs[index] = {
            "copy": (source, source),
            "swapped": (target, source),
            "random": (source, rng.choice(sound)[1]),
            "third language": others[number // 4 % len(others)],
        }[fault]
    return Damaged(pairs, faults)
