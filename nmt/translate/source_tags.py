"""The tags, such as `<bt>`, that a model was trained to read before a source."""

import logging

from nmt.errors import UsageError
from nmt.text.profile import TextProfile
from nmt.text.subwords import Subwords

log = logging.getLogger(__name__)


class SourceTags(dict[str, list[int]]):
    """Each tag's ids: one, or ordinary pieces if the vocabulary is older than the tag."""

    def __init__(self, profile: TextProfile, source: Subwords) -> None:
        super().__init__({tag: source.encode([f"{tag} "])[0] for tag in (*source.tags, *profile.tags)})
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
