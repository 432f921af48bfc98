"""Installed as `pyonmttok`, a large compiled package of which OpenNMT-py here needs only a token table."""

from collections.abc import Iterable
from itertools import chain


class Vocab:
    def __init__(self) -> None:
        self.ids_to_tokens: list[str] = []
        self.tokens_to_ids: dict[str, int] = {}
        self.default_id = 0

    def __len__(self) -> int:
        return len(self.ids_to_tokens)

    def __contains__(self, token: str) -> bool:
        return token in self.tokens_to_ids

    def __getitem__(self, token: str) -> int:
        return self.tokens_to_ids.get(token, self.default_id)

    def __call__(self, tokens: Iterable[str]) -> list[int]:
        ids, unknown = self.tokens_to_ids, self.default_id
        return [ids.get(token, unknown) for token in tokens]

    def lookup_token(self, token: str) -> int:
        return self[token]

    def lookup_index(self, index: int) -> str:
        return self.ids_to_tokens[index]

    def add_token(self, token: str) -> None:
        if self.tokens_to_ids.setdefault(token, len(self)) == len(self):
            self.ids_to_tokens.append(token)


def build_vocab_from_tokens(
    tokens: Iterable[str], maximum_size: int = 0, special_tokens: Iterable[str] = ()
) -> Vocab:
    vocab = Vocab()
    for token in chain(special_tokens, tokens):
        if not maximum_size or len(vocab) < maximum_size:
            vocab.add_token(token)
    return vocab
