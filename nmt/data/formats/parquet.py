"""Parquet, flat or in Hugging Face's layout."""

from collections.abc import Iterator
from typing import Any

from nmt.data.formats.archives import ExpansionBudget, on_disk
from nmt.data.formats.extras import import_extra
from nmt.data.formats.json_files import texts_of
from nmt.data.formats.records import TextRecord, pick_from_records
from nmt.data.formats.sides import ParallelText, ReadOptions, Remarks
from nmt.errors import UsageError
from nmt.text.lines import MAX_LINE, InputFile

BATCH = 256  # rows


def read_parquet(path: InputFile, options: ReadOptions) -> ParallelText:
    return pick_from_records(_records(path), path, options, Remarks(str(path), options.left_out), "Parquet")


def _records(path: InputFile) -> Iterator[TextRecord]:
    arrow, parquet = import_extra("pyarrow", path), import_extra("pyarrow.parquet", path)
    stored, number = on_disk(path), 0
    budget = ExpansionBudget(path, stored.stat().st_size)
    try:
        with parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False) as file:
            budget.spend(file.metadata.num_rows)
            columns = [each.name for each in file.schema_arrow if _may_hold_text(each, arrow.types)]
            for batch in file.iter_batches(BATCH, columns=columns, use_threads=False):
                for row in batch.to_pylist(maps_as_pydicts="lossy"):
                    number, texts = number + 1, texts_of(row)
                    budget.spend(sum(sizes := [len(text) for text in texts.values()]))
                    if max(sizes, default=0) > MAX_LINE:
                        raise UsageError(
                            f"{path}, row {number}: longer than the limit of {MAX_LINE:,} characters"
                        )
                    yield number, texts
    except (arrow.ArrowException, OSError, UnicodeError) as error:
        raise UsageError(f"cannot read {path} as Parquet: {str(error).strip()}") from None


def _may_hold_text(column: Any, types: Any) -> bool:
    """Audio and images beside the text are never loaded."""
    kind = column.type.value_type if types.is_dictionary(column.type) else column.type
    is_text = types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)
    return is_text or column.name.strip().casefold() == "translation"
