"""What the stages know of one model's two languages."""

from functools import cached_property

from nmt.storage.model_folder import TrainedModel
from nmt.text.casing import Caser
from nmt.translate.limits import LongLines, longest_part
from nmt.translate.postprocess import checks
from nmt.translate.preprocess.segmentation import Preparer, RawPreparer
from nmt.translate.source_tags import SourceTags


class Languages:
    def __init__(self, model: TrainedModel, longest: int) -> None:
        self.model, self.profile = model, model.profile()
        self.source, self.target = model.vocabulary
        self.long_lines = LongLines(longest_part(longest, self.profile))
        self.tags = SourceTags(self.profile, self.source)
        self.preparer = Preparer(self.profile, self.source, model.card.langs)
        self.caser = Caser(self.profile.target, self.target, model.card.langs[1])

    @cached_property
    def raw_preparer(self) -> RawPreparer:
        return RawPreparer(self.profile, self.source, self.model.card.langs)

    @cached_property
    def checker(self) -> checks.Checker:
        return checks.Checker(self.profile, self.model.word_table(), self.model.card.langs)

    @cached_property
    def pieces(self) -> tuple[list[str], ...]:
        return tuple([side.piece(id) for id in range(len(side))] for side in (self.source, self.target))
