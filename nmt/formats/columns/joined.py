"""Sides of several columns, as in `--columns 1,3 2`, and the columns of tags that call for them."""

from collections.abc import Sequence

from nmt.formats.columns.content import Content
from nmt.formats.reader import excerpt
from nmt.text.units import LineShape, is_tag_column, shape_of

Groups = tuple[tuple[int, ...], tuple[int, ...]]  # the source's and the target's columns, counted from 0
WORDS = (Content.TEXT, Content.LABELS)  # a lemma is repeated for each of its forms


def column_groups(columns: tuple[int | str, int | str]) -> Groups:
    source, target = (tuple(int(number) - 1 for number in str(side).split(",")) for side in columns)
    return source, target


def joined(cells: Sequence[str]) -> str:
    """Without its first cell a side is empty, since tags alone are no text."""
    return " ".join(filter(None, map(str.strip, cells))) if cells[0].strip() else ""


def unused_tags(
    cells: Sequence[Sequence[str]], contents: Sequence[Content], groups: Groups, was_asked: bool
) -> str | None:
    """A warning, if a list of words has a column of tags that the model will not read."""
    used = {*groups[0], *groups[1]}
    for at, column in enumerate(cells):
        has_features = is_tag_column(column)
        if at in used:
            # Taken for a side by its place alone, as in a file of lemma, tags and form.
            sides = [each for each, content in enumerate(contents) if each != at and content in WORDS]
            if was_asked or not has_features or len(sides) != 2:
                continue
        elif has_features or contents[at] is Content.LABELS and len(set(column)) > 1:
            sides = [groups[0][0], groups[1][0]]
        else:
            continue
        if shape_of(cells[sides[0]]) is not LineShape.TEXT:
            source, target = groups if at not in used else ([sides[0]], [sides[1]])
            flag = " ".join(",".join(str(each + 1) for each in side) for side in ([*source, at], target))
            return (
                f"column {at + 1} holds tags, such as {excerpt(next(filter(None, column)))}, which are "
                f"{'taken for a side' if at in used else 'left out'}. "
                f"For the model to read them with the source, give --columns {flag}"
            )
    return None
