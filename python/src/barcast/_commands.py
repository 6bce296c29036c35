"""barcast's commands, for frames. Any keyword that is not described is a setting: min_z=0.1 stands for --min-z 0.1."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

from barcast._frames import Frame, Library, library_for, read_csv, write_parquet
from barcast._handover import command_for
from barcast._plugin import Plugin
from barcast._program import Setting, call
from barcast._result import Result


class _Folder:
    """A temporary folder, which is deleted when nothing refers to it any longer."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="barcast-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def file(self, source: Frame, name: str, column: str = "close") -> str:
        """The path of a table. A frame is first written into the folder, and a series under the column's name."""
        if isinstance(source, str | os.PathLike):
            return str(os.fspath(source))
        path = self.path / f"{name}.parquet"
        write_parquet(source, column, path)
        return str(path)

    def bars(self, bars: Frame) -> list[str]:
        """The paths of one table of bars, of a list of them, or of a mapping from symbols to them."""
        if isinstance(bars, Mapping):
            return [self.file(table, re.sub(r"[/\\]", "", symbol)) for symbol, table in bars.items()]
        if isinstance(bars, list | tuple):
            return [self.file(table, f"BARS{number + 1}") for number, table in enumerate(bars)]
        return [self.file(bars, "BARS")]

    def outside(self, positions: Frame, forecasts: Frame, plugin: Plugin | str | None) -> dict[str, Setting]:
        """The settings for whichever of these are given."""
        settings: dict[str, Setting] = {}
        if positions is not None:
            settings["positions"] = self.file(positions, "positions", "position")
        if forecasts is not None:
            settings["forecasts"] = self.file(forecasts, "forecasts", "mean")
        if plugin is not None:
            settings["plugin"] = plugin if isinstance(plugin, str) else command_for(plugin, self.path)
        return settings

    def result(
        self, command: str, arguments: list[str], out: str | Path | None, library: Library, settings: dict[str, Setting]
    ) -> Result:
        path = self.path / "out" if out is None else Path(out)
        printed = call(command, arguments, {**settings, "out": path})
        return Result(path, library, printed.decode(errors="replace").strip(), keep=self if out is None else None)


def _library(bars: Frame) -> Library:
    if isinstance(bars, Mapping):
        return library_for(*bars.values())
    return library_for(*bars) if isinstance(bars, list | tuple) else library_for(bars)


def run(
    bars: Frame,
    *,
    positions: Frame = None,
    forecasts: Frame = None,
    plugin: Plugin | str | None = None,
    out: str | Path | None = None,
    **settings: Setting,
) -> Result:
    """Forecasts and trades some bars, and passes a verdict.

    bars is a frame or a path, a list of those, or a mapping from symbols to frames. Give one frame its symbol=, which
    decides its costs. positions and forecasts are frames, pandas series or paths, and plugin is a Forecaster, a Policy
    or a command. Without out, the results' folder lasts for as long as the Result does.
    """
    folder = _Folder()
    settings = {**settings, **folder.outside(positions, forecasts, plugin)}
    return folder.result("run", folder.bars(bars), out, _library(bars), settings)


def forecast(bars: Frame, *, plugin: Plugin | str | None = None, **settings: Setting) -> Frame:
    """Forecasts from the last bar: a row for each series and horizon, with a column of prices for each quantile."""
    folder = _Folder()
    settings = {**settings, **folder.outside(None, None, plugin), "csv": True}
    return read_csv(call("forecast", folder.bars(bars), settings), _library(bars))


def judge(trades: Frame, bars: Frame = None, *, out: str | Path | None = None, **settings: Setting) -> Result:
    """Passes a verdict on a list of trades, or on a MetaTrader statement, given the bars that they were made on."""
    folder = _Folder()
    if not isinstance(trades, str | os.PathLike):
        library = library_for(trades)
    else:
        library = _library(bars)
    if bars is not None:
        settings = {**settings, "bars": folder.bars(bars)}
    return folder.result("judge", [folder.file(trades, "trades")], out, library, settings)


def ingest(bars: Frame, **settings: Setting) -> str:
    """Adds bars to a running system's history, and says what became of them. A live run trades the new ones."""
    folder = _Folder()
    return call("ingest", folder.bars(bars), settings).decode(errors="replace").strip()


def report(name: str, *, out: str | Path | None = None, library: Library | None = None, **settings: Setting) -> Result:
    """Gives the results in a run's folder, or those so far of a run in a running system."""
    if Path(name).is_dir():
        return Result(name, library or library_for())
    return _Folder().result("report", [name], out, library or library_for(), settings)
