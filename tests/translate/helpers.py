"""A translator whose model follows a script, with a real vocabulary and a profile counted from real pairs."""

import random
import re
from functools import cache

import numpy as np
import torch

from nmt.alignment.word_table_learning import learn_word_table
from nmt.arrays.store import Sentences, TokenCorpus
from nmt.data.text_statistics import count_profile
from nmt.data.vocabulary import learn_subwords
from nmt.search.hypotheses import Prediction
from nmt.storage.card import ModelCard
from nmt.storage.model_folder import PROFILE_NAME, TrainedModel, notes_of
from nmt.text.special import EOS
from nmt.text.subwords import Subwords, Vocabulary
from nmt.translate.postprocess.attention_alignment import piece_bounds
from tests.search.helpers import NO_LIMITS, random_network, translator_of

SUBJECTS = {"Ein Hund": "A dog", "Eine Frau": "A woman", "Ein Mädchen": "A girl", "Ein Mann": "A man"}
VERBS = {"sieht": "sees", "trägt": "carries", "sucht": "seeks", "hört": "hears"}
OBJECTS = {
    "den Ball": "the ball",
    "die Straße": "the street",
    "das Haus": "the house",
    "keinen Hut": "no hat",
}
OBJECTS |= {"keinen Ball": "no ball", "den Hut": "the hat"}
ENDINGS = {
    ".": ".",
    " im Park.": " in-the park.",
    " in Berlin.": " in Berlin.",
    " und 5 Bälle.": " and 5 balls.",
}
ALPHABET = 'Wer\'s "quer" (abcdefghijklmnopqrstuvwxyzäöü, ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÜ): 0123456789-1/2?!'
WORDS = {
    german.strip("."): english.strip(".")
    for part in (SUBJECTS, VERBS, OBJECTS, ENDINGS)
    for pair in part.items()
    for german, english in zip(*map(str.split, pair), strict=True)
}


def sentence_pairs(count=400):
    rng = random.Random(0)
    rows = [
        [rng.choice(list(part.items())) for part in (SUBJECTS, VERBS, OBJECTS, ENDINGS)] for _ in range(count)
    ]
    return [tuple("{} {} {}{}".format(*side) for side in zip(*row, strict=True)) for row in rows]


PAIRS = (*sentence_pairs(), (ALPHABET, ALPHABET))


def corpus_of(pairs, size=520):
    subwords = Subwords(learn_subwords([line for pair in pairs for line in pair], size))
    sides = (Sentences.from_rows(subwords.encode(side)) for side in zip(*pairs, strict=True))
    return TokenCorpus(*sides, 1.0), Vocabulary(subwords, subwords)


def profile_of(pairs):
    corpus, vocabulary = corpus_of(pairs, 1000)
    return count_profile([corpus], vocabulary)


@cache
def _prepared(pairs):
    corpus, vocabulary = corpus_of(pairs)
    table = learn_word_table([corpus], [0], vocabulary, 1)
    return vocabulary, notes_of(count_profile([corpus], vocabulary), table)


def copying(text):
    return text


def word_for_word(text):
    return re.sub(r"[^\W\d]+", lambda word: WORDS.get(word[0], word[0]), text)


class Scripted:
    """Writes `script(source)`. Its nth word attends to the source's nth, or to the `order[n]`th."""

    def __init__(self, subwords, script, order, sureness):
        self.subwords, self.script, self.order, self.sureness = subwords, script, order, sureness
        self.read = []

    def start(self, sources):
        texts = self.subwords.decode(sources)
        self.read += texts
        self.targets = self.subwords.encode_text(list(map(self.script, texts)))
        self.width, self.rows = max(map(len, sources)) + 1, np.arange(len(sources))
        self.attention = list(map(self._attention, sources, self.targets))

    def _attention(self, source, target):
        weights = np.zeros((len(target) + 1, self.width), np.float32)
        weights[-1, len(source)] = 1
        if list(source) == target:
            return np.eye(*weights.shape, dtype=np.float32)
        theirs, ours = self._words(source), self._words(target)
        for row, word in enumerate(ours):
            word = self.order[word] if word < len(self.order) else min(word, theirs.max())
            weights[row, : len(source)] = (theirs == word) / max((theirs == word).sum(), 1)
        return weights

    def _words(self, ids):
        text = self.subwords.decode([ids])[0]
        ends = piece_bounds(self.subwords, ids)[1:]
        return np.array([max(len(re.findall(r"[^\s.]+|\.", text[:end])) - 1, 0) for end in ends])

    def step(self, parents, previous, position):
        self.rows = self.rows[parents]
        chances = torch.full((len(parents), len(self.subwords)), 1e-12)
        for row, sentence in enumerate(self.rows):
            target = [*self.targets[sentence], EOS]
            chances[row, target[min(position, len(target) - 1)]] = self.sureness
        attention = [self.attention[row][min(position, len(self.targets[row]))] for row in self.rows]
        return Prediction(chances.log(), torch.tensor(np.array(attention)))


def scripted(
    script=word_for_word,
    order=(),
    pairs=PAIRS,
    langs=("de", "en"),
    notes=True,
    limited=False,
    phrases=False,
    sureness=0.9,
    longest=200,
):
    """Its `read` lists what the model was given. Unless it is `limited`, it may loop or stop early."""
    vocabulary, files = _prepared(tuple(pairs))
    if phrases:
        files = files | {PROFILE_NAME: files[PROFILE_NAME].replace(b'phrases":false', b'phrases":true')}
    network = random_network(len(vocabulary.source), width=8, decoder_layers=1)
    card = ModelCard(model=network.config, langs=langs, longest=longest, search={"beam": 1})
    translator = translator_of(TrainedModel(network, vocabulary, card, files if notes else {}))
    translator._searcher.native = None
    if not limited:
        translator._searcher.habits = NO_LIMITS
    translator._searcher.stepped._stepper = stepper = Scripted(vocabulary.source, script, order, sureness)
    translator.read = stepper.read
    return translator


def best(translator, line, **options):
    return next(translator.search([line], **options))[0]
