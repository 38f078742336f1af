"""Tables that pass through a person's spreadsheet, on the way in and on the way out."""

import os
import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from .._utils.atomic import staged_file
from .._utils.messages import listed
from .text_layout import clean
from .text_table import read_small_table

type Table = str | os.PathLike[str] | pd.DataFrame

# A spreadsheet runs such text as a formula, unless an apostrophe comes first. Text that has one already gets another.
_FORMULA = r"'*[=+\-@\t\r]"
_YES = {"yes", "y", "true", "t", "1", "1.0", "x", "✓", "wahr", "vrai", "vero", "verdadero"}
_NO = {"", "no", "n", "false", "f", "0", "0.0", "-", "na", "n/a", "falsch", "faux", "falso"}


def text_cells(source: Table, what: str, values: Collection[str] = ()) -> tuple[pd.DataFrame, str]:
    """Return a file or DataFrame as text, indexed by row number, and what to call it in messages."""
    if isinstance(source, pd.DataFrame):
        has_labels = any(source.index.names) or not pd.api.types.is_integer_dtype(source.index)
        table = source.reset_index() if has_labels else source
        table = table.astype(object).map(as_text).rename(columns=as_text).set_axis(range(1, len(table) + 1))
        table, origin = table[table.ne("").any(axis=1)], f"The {what}"
    else:
        table, origin = read_small_table(source, values), str(source)
    if table.empty:
        raise ValueError(f"{origin} has no rows.")
    return table.map(lambda text: re.sub(f"^'(?={_FORMULA})", "", text)), origin


def as_text(value: object) -> str:
    """Write a value on one line, with single spaces; a missing one is empty."""
    return "" if pd.isna(value) else " ".join(clean(str(value)).split())


def find_columns(
    table: pd.DataFrame, origin: str, headings: Mapping[str, str], required: Sequence[str]
) -> pd.DataFrame:
    """Pick columns by patterns for their headings, in which earlier alternatives win. Absent ones are empty."""
    plain = {re.sub(r"[\W_]", "", column.lower()): column for column in table.columns}
    found = {}
    for name, patterns in headings.items():
        matches = (plain[key] for pattern in patterns.split("|") for key in plain if re.fullmatch(pattern, key))
        if (column := next(matches, None)) is None and name in required:
            raise ValueError(f"{origin} needs a column {name!r}. It has: {listed(table.columns)}.")
        found[name] = "" if column is None else table[column].map(as_text)
    return pd.DataFrame(found)


def yes_or_no(column: pd.Series, origin: str) -> pd.Series:
    """Read a column of ticks."""
    words = column.str.lower()
    if len(unclear := column[~words.isin(_YES | _NO)]):
        raise ValueError(f"{origin}, row {unclear.index[0]}: {column.name} must be yes or no, not {unclear.iloc[0]!r}.")
    return words.isin(_YES)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str], separator: str = ",") -> None:
    """Write a table whose text and headings stay text in a spreadsheet."""
    headings = _defused(pa.array(map(str, table.columns), pa.string())).to_pylist()
    columns = [_defused(pa.array(column, from_pandas=True)) for _, column in table.items()]
    with staged_file(os.fspath(path)) as scratch:
        pyarrow.csv.write_csv(pa.table(columns, headings), scratch, pyarrow.csv.WriteOptions(delimiter=separator))


def _defused(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _defused(column.dictionary).take(column.indices)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return pyarrow.compute.replace_substring_regex(column, f"^({_FORMULA})", r"'\1")
    return column
