"""What the stages know of one model's two languages."""

from functools import cached_property

from nmt.storage.model_folder import TrainedModel
from nmt.text.casing import Caser
from nmt.text.profile import TextProfile
from nmt.translate.limits import LongLines, longest_part
from nmt.translate.postprocess import checks
from nmt.translate.preprocess.segmentation import Preparer
from nmt.translate.source_tags import SourceTags

FEW_NUMBERS = 1 / 400  # of a vocabulary's pieces


class Languages:
    def __init__(self, model: TrainedModel, profile: TextProfile, longest: int) -> None:
        (self.source, self.target), (source, target) = model.vocabulary, model.card.langs
        self.profile, self.model = profile, model
        self.long_lines = LongLines(longest_part(longest, profile))
        self.preparer = Preparer(profile.source, self.source, (source, target), profile.knows_phrases)
        self.caser, self.tags = Caser(profile.target, self.target, target), SourceTags(profile, self.source)

    @cached_property
    def has_seen_numbers(self) -> bool:
        """Release 1 did not teach copying. A vocabulary that merges no digits tells nothing."""
        if self.profile.counted:
            return True
        numbers = sum(len(piece) > 1 and piece[-1].isdecimal() for piece in self.pieces[0])
        return not 0 < numbers < FEW_NUMBERS * len(self.source)

    @cached_property
    def checker(self) -> checks.Checker:
        return checks.Checker(self.profile, self.model.word_table(), self.model.card.langs)

    @cached_property
    def pieces(self) -> tuple[list[str], ...]:
        return tuple([side.piece(id) for id in range(len(side))] for side in (self.source, self.target))
