"""Conversions between Arrow tables and the frames of pandas and polars, neither of which needs to be installed."""

import importlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pyarrow as pa

Library: TypeAlias = Literal["pandas", "polars", "arrow"]
# A Frame is a table of any of the libraries, and is given back in the same one.
Frame: TypeAlias = Any


def library_of(value: object) -> Library | None:
    """The library that a frame or a series belongs to, or None for anything else."""
    libraries: dict[str, Library] = {"pandas": "pandas", "polars": "polars", "pyarrow": "arrow"}
    for kind in type(value).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in libraries:
            return libraries[package]
    return None


def library_for(*values: object) -> Library:
    """The library of the first frame among some values, or else the first that is installed."""
    for value in values:
        library = library_of(value)
        if library is not None:
            return library
    if importlib.util.find_spec("pandas"):
        return "pandas"
    if importlib.util.find_spec("polars"):
        return "polars"
    return "arrow"


def to_arrow(frame: Frame, name: str) -> pa.Table:
    """A frame as a table. A series becomes a column of the given name, and pandas' index becomes columns too."""
    if isinstance(frame, Mapping):
        return _with_symbols(frame, name)
    library = library_of(frame)
    if library == "arrow":
        return pa.table(frame)
    if library == "polars":
        if hasattr(frame, "collect"):
            frame = frame.collect()
        if not hasattr(frame, "columns"):
            raise TypeError(f"a polars series has no times: give a frame with the columns time and {name}")
        return frame.to_arrow()
    if library is None:
        raise TypeError(f"expected a path, or a frame of pandas, polars or pyarrow, not {type(frame).__name__}")
    if frame.ndim == 1:
        frame = frame.to_frame(name)
    if frame.columns.nlevels > 1:
        frame = _stack_symbols(frame)
    if frame.index.names == [None] and frame.index.inferred_type in ("datetime64", "datetime", "date", "string"):
        frame = frame.rename_axis("time")
    kept = [level for level in frame.index.names if level is not None and level not in frame.columns]
    if kept:
        frame = frame.reset_index(kept)
    return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)


def _with_symbols(frames: Mapping[object, Frame], name: str) -> pa.Table:
    """Puts the frames of several symbols one after another, with a column that names each row's."""
    tables = []
    for symbol, frame in frames.items():
        table = to_arrow(frame, name)
        tables.append(table.append_column("symbol", pa.repeat(str(symbol), table.num_rows)))
    return pa.concat_tables(tables, promote_options="permissive")


def _stack_symbols(frame: Frame) -> Frame:
    """Turns columns such as ("Close", "SPY"), which yfinance gives, into rows with a symbol."""
    level = 1 if "close" in {str(name).lower() for name in frame.columns.get_level_values(0)} else 0
    symbols = frame.columns.get_level_values(level).unique()
    parts = [frame.xs(symbol, axis=1, level=level).dropna(how="all").assign(symbol=symbol) for symbol in symbols]
    return importlib.import_module("pandas").concat(parts)


def from_arrow(table: pa.Table, library: Library) -> Frame:
    if library == "pandas":
        return table.to_pandas()
    if library == "polars":
        return importlib.import_module("polars").from_arrow(table)
    return table


def write_parquet(frame: Frame, name: str, path: Path) -> None:
    import pyarrow.parquet  # A plug-in starts sooner without it.

    pyarrow.parquet.write_table(to_arrow(frame, name), path)


def read_csv(source: Path | bytes, library: Library) -> Frame:
    """Reads a table that barcast wrote. A symbol stays text, even one such as NA or 7203."""
    import pyarrow.compute
    import pyarrow.csv

    types = {"symbol": pa.string(), "stop_loss": pa.float64(), "take_profit": pa.float64()}
    readable = pa.BufferReader(source) if isinstance(source, bytes) else source
    table = pyarrow.csv.read_csv(readable, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    if "symbol" in table.column_names:
        # barcast writes an apostrophe before a symbol that a spreadsheet would take for a formula.
        symbols = pyarrow.compute.replace_substring_regex(table["symbol"], r"^'([=+@-])", r"\1")
        table = table.set_column(table.column_names.index("symbol"), "symbol", symbols)
    return from_arrow(table, library)
