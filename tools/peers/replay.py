"""Times a replay from file to report, in turn with the loop of backtesting.py on the same bars.

    python tools/peers/replay.py BARCAST FILE

BARCAST is the program, and FILE is a CSV with the columns time, open, high, low and close. It needs pandas and
backtesting. The peer trades the crossing of two averages, and its time leaves out starting Python and reading the file.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
import warnings

import pandas as pd
from backtesting import Backtest, Strategy
from backtesting.lib import crossover

ROUNDS = 7
MODELS = ("naive", "gp")


def average(closes: list[float], bars: int) -> pd.Series:
    return pd.Series(closes).rolling(bars).mean()


class Crossing(Strategy):  # type: ignore[misc]  # The peer has no types.
    def init(self) -> None:
        self.fast = self.I(average, self.data.Close, 10)
        self.slow = self.I(average, self.data.Close, 20)

    def next(self) -> None:
        if crossover(self.fast, self.slow):
            self.buy(size=1)
        elif crossover(self.slow, self.fast):
            self.sell(size=1)


def time_peer(bars: pd.DataFrame) -> float:
    test = Backtest(bars, Crossing, cash=1e6, exclusive_orders=True)
    began = time.perf_counter()
    test.run()
    return time.perf_counter() - began


def time_barcast(program: str, file: str, model: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        subprocess.run([program, "run", file, "--model", model, "--out", out], check=True, capture_output=True)
        return time.perf_counter() - began


def main(program: str, file: str) -> None:
    warnings.simplefilter("ignore")  # The peer warns of the trade that is open at the end.
    bars = pd.read_csv(file, index_col="time", parse_dates=True)
    bars = bars[["open", "high", "low", "close"]].rename(columns=str.capitalize)
    peer: list[float] = []
    ours: dict[str, list[float]] = {model: [] for model in MODELS}
    for _ in range(ROUNDS):
        peer.append(time_peer(bars))
        for model in MODELS:
            ours[model].append(time_barcast(program, file, model))
    print(f"backtesting.py {statistics.median(peer):.2f} s")
    for model in MODELS:
        seconds = statistics.median(ours[model])
        print(f"{model} {seconds:.2f} s, {statistics.median(peer) / seconds:.2f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
