"""What the stages know of one model's two languages."""

import logging
from collections.abc import Sequence
from functools import cache, cached_property

from nmt.errors import UsageError
from nmt.storage.model_folder import TrainedModel
from nmt.text.directions import prefix_of
from nmt.translate.limits import LongLines, longest_part
from nmt.translate.postprocess import checks
from nmt.translate.postprocess.style import TargetStyle
from nmt.translate.preprocess.readability import Readability
from nmt.translate.preprocess.segmentation import Preparer, RawPreparer

log = logging.getLogger(__name__)


class SourceTags(dict[str, list[int]]):
    """The ids of each tag, such as `<bt>`: one, or ordinary pieces if the vocabulary is older than it."""

    def __init__(self, model: TrainedModel) -> None:
        """Those of the direction that the model stands for."""
        source, profile = model.vocabulary.source, model.profile()
        tags = [
            t for t in (*source.tags, *profile.tags) if prefix_of(model.card.directions, t) == model.prefix
        ]
        super().__init__({tag: source.encode([f"{tag} "])[0] for tag in tags})
        self._to_warn = profile.always_tagged

    def default(self, tag: str | None) -> list[int]:
        """The ids to put before a source that has no tag of its own."""
        if tag is not None and tag not in self:
            known = f"its tags are {', '.join(self)}" if self else "it was trained without tags"
            raise UsageError(f"--tag {tag} is unknown to this model: {known}")
        return [] if tag is None else self[tag]

    def note_missing(self, line: int) -> None:
        if self._to_warn:
            self._to_warn = False
            log.warning(
                f"line {line:,} has no tag, but all that this model was trained on had one: "
                f"give --tag, or start the line with one of {', '.join(self)}"
            )


class Languages:
    def __init__(self, model: TrainedModel, longest: int) -> None:
        self.model, self.profile = model, model.profile()
        self.source, self.target = model.vocabulary
        self.long_lines = LongLines(longest_part(longest, self.profile))
        self.tags = SourceTags(model)
        self.table = model.word_table()
        self.readability = Readability(self.profile, self.table, model.card.langs)
        self.preparer = Preparer(self.profile, self.source, model.card.langs, self.readability)
        self.style, self.checker = cache(self._style), cache(self._checker)

    def langs_of(self, tag: Sequence[int]) -> tuple[str, str]:
        """A tag such as <2fr> names the target language."""
        return self.model.card.langs_for(
            next((name for name, ids in self.tags.items() if ids == [*tag]), None)
        )

    def _style(self, *tag: int) -> TargetStyle:
        return TargetStyle(self.profile, self.target, self.langs_of(tag), self.table)

    def _checker(self, *tag: int) -> checks.Checker:
        return checks.Checker(self.profile, self.table, self.langs_of(tag))

    @cached_property
    def raw_preparer(self) -> RawPreparer:
        return RawPreparer(self.profile, self.source, self.model.card.langs, self.readability)

    @cached_property
    def pieces(self) -> tuple[list[str], ...]:
        return tuple([side.piece(id) for id in range(len(side))] for side in (self.source, self.target))
