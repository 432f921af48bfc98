"""Parquet, flat or in Hugging Face's layout."""

from collections.abc import Iterator
from typing import Any

from nmt.errors import UsageError
from nmt.formats.archives import ExpansionBudget, on_disk
from nmt.formats.columns.records import TextRecord, pick_from_records
from nmt.formats.json_files import texts_of
from nmt.formats.reader import ParallelText, ReadOptions, Remarks, import_extra
from nmt.text.lines import MAX_LINE, InputFile

BATCH = 256  # rows
ROW_SIZE = 10  # bytes that even an empty row counts for


def read_parquet(path: InputFile, options: ReadOptions) -> ParallelText:
    return pick_from_records(_records(path), path, options, Remarks(str(path), options.left_out), "Parquet")


def _records(path: InputFile) -> Iterator[TextRecord]:
    arrow, parquet = import_extra("pyarrow", path), import_extra("pyarrow.parquet", path)
    stored, number = on_disk(path), 0
    budget = ExpansionBudget(path, stored.stat().st_size)
    try:
        with parquet.ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False) as file:
            budget.spend(ROW_SIZE * file.metadata.num_rows)
            columns = [each.name for each in file.schema_arrow if _may_hold_text(each, arrow.types)]
            # One stored text may stand in every row of a batch, and be as long as all that is stored.
            largest = _largest_group(file.metadata, columns)
            ExpansionBudget(path, stored.stat().st_size).spend(largest)
            size = max(1, min(BATCH, budget.limit // max(largest, 1)))
            for batch in file.iter_batches(size, columns=columns, use_threads=False):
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


def _largest_group(metadata: Any, columns: list[str]) -> int:
    """The unpacked bytes of these columns in one group of rows."""
    paths = (metadata.schema.column(at).path for at in range(metadata.num_columns))
    read = [at for at, path in enumerate(paths) if path in columns or path.partition(".")[0] in columns]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return max((sum(group.column(at).total_uncompressed_size for at in read) for group in groups), default=0)


def _may_hold_text(column: Any, types: Any) -> bool:
    """Audio and images beside the text are never loaded."""
    kind = column.type.value_type if types.is_dictionary(column.type) else column.type
    is_text = types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)
    return is_text or column.name.strip().casefold() == "translation"
