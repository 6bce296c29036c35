"""A forecaster or a policy, as a process that barcast calls. docs/plugins.md has the protocol."""

import copy
import functools
import os
import random
import sys
import traceback
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

from barcast._frames import Frame, Library, from_arrow, library_of


class Plugin:
    """What a Forecaster and a Policy share.

    Each series has a copy of the object, and each fit starts from a fresh copy. An answer must depend only on the bars
    that are given and on what fit has kept, since any bar may be asked about again.
    """

    lookback: int = 1000
    """The least number of earlier bars that come with each one that is asked about, where the series has them."""
    library: Library = "pandas"
    """What the bars come as. Their opening time, in UTC, is pandas' index, and otherwise a column."""

    # These are set before each call.
    symbol: str = ""
    timeframe: str = ""
    seed: int = 0

    def fit(self, bars: Frame) -> None:
        """Learns from the training span. Leave it out if there is nothing to learn, and every bar is traded."""


class Forecaster(Plugin):
    """A model of the log return from a bar's close. barcast calibrates its forecasts, and its gate trades them."""

    horizons: Sequence[int] = ()
    """How many bars ahead it forecasts. If it does not say, barcast sets them from --horizons, which defaults to 1."""

    def predict(self, bars: Frame) -> Frame:
        """Gives a mean for each of the bars, or columns: mean, and variance or quantiles such as q_0.1.

        With several horizons each name ends in one, as mean_24 does. NaN is no forecast.
        """
        raise NotImplementedError


class Policy(Plugin):
    """A strategy. barcast holds the positions that it names, behind the risk limits."""

    def decide(self, bars: Frame) -> Frame:
        """Gives a signed share of equity for each of the bars, or columns: position, and stop and target as prices.

        NaN keeps the last position. The bars also have the run's calibrated forecast, as pred_mean and pred_variance.
        """
        raise NotImplementedError


@functools.cache
def protect_output() -> BinaryIO:
    """Keeps standard output for the answers. What is printed from now on, even by C code, goes to standard error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return answers


def serve(plugin: Plugin) -> None:
    """Answers barcast's calls until it has no more. End a plug-in's script with it."""
    if sys.stdin.isatty():
        sys.exit(f"This is a plug-in. Run it with: barcast run BARS --plugin 'python {sys.argv[0]}' --out DIR")
    answers = protect_output()
    calls = open(0, "rb", closefd=False)
    server = _Server(plugin)
    while calls.peek(1):
        bars = pa.ipc.open_stream(calls).read_all()
        try:
            answer = server.answer(bars)
        except Exception as error:
            traceback.print_exc()
            answer = pa.schema([], {"error": f"{type(error).__name__}: {error}"}).empty_table()
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, answer.schema) as writer:
            writer.write_table(answer)
        answers.write(sink.getvalue())
        answers.flush()


class _Server:
    def __init__(self, plugin: Plugin) -> None:
        self.original = plugin
        self.instances: dict[str, Any] = {}

    def answer(self, bars: pa.Table) -> pa.Table:
        asked = {key.decode(): value.decode() for key, value in bars.schema.metadata.items()}
        if asked["call"] == "describe":
            return pa.schema([], self.describe()).empty_table()
        plugin = self.instance(asked)
        frame = _frame_of(bars.replace_schema_metadata(), plugin.library)
        if asked["call"] == "fit":
            _seed(plugin.seed)
            plugin.fit(frame)
            return pa.table({})
        index = getattr(frame, "index", None)
        if asked["call"] == "predict":
            answer = _table_of(plugin.predict(frame), "mean", index)
        else:
            answer = _table_of(plugin.decide(frame), "position", index)
        if answer.num_rows != bars.num_rows:
            raise ValueError(f"{asked['call']} was given {bars.num_rows} bars, and gave {answer.num_rows} rows")
        return answer.slice(answer.num_rows - int(asked["rows"]))

    def describe(self) -> dict[str, str]:
        plugin = self.original
        if not isinstance(plugin, Forecaster | Policy):
            raise TypeError(f"serve takes an instance of a barcast.Forecaster or a barcast.Policy, not {plugin!r}")
        return {
            "role": "forecaster" if isinstance(plugin, Forecaster) else "policy",
            "fits": str(type(plugin).fit is not Plugin.fit).lower(),
            "lookback": str(plugin.lookback),
            "horizons": ",".join(str(horizon) for horizon in getattr(plugin, "horizons", ())),
        }

    def instance(self, asked: Mapping[str, str]) -> Any:  # noqa: ANN401
        if asked["call"] == "fit" or asked["instance"] not in self.instances:
            self.instances[asked["instance"]] = copy.deepcopy(self.original)
        plugin = self.instances[asked["instance"]]
        plugin.symbol = asked["symbol"]
        plugin.timeframe = asked["timeframe"]
        plugin.seed = int(asked["seed"])
        if isinstance(plugin, Forecaster):
            plugin.horizons = [int(horizon) for horizon in asked["horizons"].split(",")]
        return plugin


def _seed(seed: int) -> None:
    """Makes a fit repeat, so that a plug-in which is started again answers as it did."""
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _frame_of(bars: pa.Table, library: Library) -> Frame:
    if library != "pandas":
        return from_arrow(bars, library)
    import pandas

    # This takes a third of the time of to_pandas and set_index, which counts for a live bar.
    times = pandas.DatetimeIndex(bars["time"].to_numpy(), tz="UTC", name="time")
    return pandas.DataFrame({name: bars[name].to_numpy() for name in bars.column_names[1:]}, index=times)


def _table_of(answer: Frame, name: str, index: Frame) -> pa.Table:
    """Takes a frame, a mapping of columns, or one column of a given name. pandas' rows are matched by their times."""
    if answer is None:
        raise TypeError(f"the answer is None: return a {name} for each bar")
    if isinstance(answer, Mapping):
        columns = dict(answer)
    elif isinstance(answer, pa.Table):
        columns = dict(zip(answer.column_names, answer.columns, strict=True))
    elif hasattr(answer, "columns"):
        columns = {column: answer[column] for column in answer.columns}
    else:
        columns = {name: answer}
    return pa.table({str(column): _column_of(values, index) for column, values in columns.items()})


def _column_of(values: Frame, index: Frame) -> pa.Array:
    library = library_of(values)
    if library == "arrow":
        return values
    if library == "polars":
        return values.to_arrow()
    if library == "pandas" and index is not None and values.index.dtype.kind == "M" and values.index is not index:
        values = values.reindex(index)
    if hasattr(values, "detach"):  # It is a tensor of PyTorch.
        values = values.detach().cpu().numpy()
    if getattr(values, "shape", ())[1:] == (1,):
        values = values.reshape(-1)
    return pa.array(values, from_pandas=True)
