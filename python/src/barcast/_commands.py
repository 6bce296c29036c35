"""barcast's commands, for frames. Any keyword that is not described is a setting: min_z=0.1 stands for --min-z 0.1."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

from barcast._frames import Frame, Library, library_for, library_of, read_csv, write_parquet
from barcast._handover import command_for
from barcast._plugin import Plugin
from barcast._program import Setting, call
from barcast._result import Result


class _Folder:
    """A temporary folder, which is deleted when nothing refers to it any longer."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="barcast-"))
        # These are added to the environment of the program.
        self.variables: dict[str, str] = {}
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
            return [self.file(table, re.sub(r"[/\\]", "", str(symbol))) for symbol, table in bars.items()]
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
        if isinstance(plugin, str):
            settings["plugin"] = plugin
        elif plugin is not None:
            settings["plugin"] = command_for(plugin, self.path)
            # It must find the same modules. A command may run another Python, which those would break.
            self.variables["PYTHONPATH"] = os.pathsep.join(os.path.abspath(path) for path in sys.path)
        return settings

    def call(self, command: str, arguments: list[str], settings: dict[str, Setting]) -> bytes:
        """Runs a command. Its outside inputs may be frames, and with_ a mapping from names to them."""
        settings = dict(settings)
        inputs = settings.get("with_")
        if isinstance(inputs, Mapping):
            settings["with_"] = [self.file(table, name, "value") for name, table in inputs.items()]
        elif library_of(inputs):
            settings["with_"] = self.file(inputs, "OTHER", "value")
        if library_of(settings.get("calendar")):
            settings["calendar"] = self.file(settings["calendar"], "calendar", "value")
        return call(command, arguments, settings, self.variables)

    def result(
        self, command: str, arguments: list[str], out: str | Path | None, library: Library, settings: dict[str, Setting]
    ) -> Result:
        path = self.path / "out" if out is None else Path(out)
        printed = self.call(command, arguments, {**settings, "out": path})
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
    decides its costs. positions and forecasts are frames, pandas series, mappings from symbols to those, or paths.
    plugin is a Forecaster, a Policy or a command. Without out, the results' folder lasts as long as the Result.
    """
    folder = _Folder()
    settings = {**settings, **folder.outside(positions, forecasts, plugin)}
    return folder.result("run", folder.bars(bars), out, _library(bars), settings)


def forecast(bars: Frame, *, plugin: Plugin | str | None = None, **settings: Setting) -> Frame:
    """Forecasts from the last bar: a row for each series and horizon, with a column of prices for each quantile."""
    folder = _Folder()
    settings = {**settings, **folder.outside(None, None, plugin), "csv": True}
    return read_csv(folder.call("forecast", folder.bars(bars), settings), _library(bars))


def judge(trades: Frame, bars: Frame = None, *, out: str | Path | None = None, **settings: Setting) -> Result:
    """Passes a verdict on a list of trades, or on a MetaTrader statement, given the bars that they were made on."""
    folder = _Folder()
    if not isinstance(trades, str | os.PathLike):
        library = library_for(trades)
    else:
        library = _library(bars)
    arguments = [folder.file(trades, "trades")]
    if bars is not None:
        first, *others = folder.bars(bars)
        settings = {**settings, "bars": first}
        arguments += others
    return folder.result("judge", arguments, out, library, settings)


def ingest(bars: Frame, **settings: Setting) -> str:
    """Adds bars to a running system's history, and says what became of them. A live run trades the new ones."""
    folder = _Folder()
    return folder.call("ingest", folder.bars(bars), settings).decode(errors="replace").strip()


def report(name: str, *, out: str | Path | None = None, library: Library | None = None, **settings: Setting) -> Result:
    """Gives the results in a run's folder, or those so far of a run in a running system."""
    if Path(name).is_dir():
        return Result(name, library or library_for())
    return _Folder().result("report", [name], out, library or library_for(), settings)
