"""Holds a crossover with stops to backtesting.py, on real bars. It runs where that package is installed."""

import importlib
import importlib.util
import os
import unittest
from pathlib import Path

import numpy as np
import pandas as pd

import barcast

FILES = {"EURUSD": "EURUSD_H1_2023_2025.csv.gz", "USDJPY": "USDJPY_H1.csv", "XAUUSD": "XAUUSD_M5_2023_2024.csv.gz"}
DIGITS = {"EURUSD": 5, "USDJPY": 3, "XAUUSD": 2}


def crossover(bars: pd.DataFrame, digits: int) -> pd.DataFrame:
    """A row for each crossing, with a stop and a target half a per cent and one per cent away."""
    side = np.sign(bars.Close.rolling(20).mean() - bars.Close.rolling(50).mean()).replace(0, np.nan).ffill()
    stop = (bars.Close * (1 - 0.005 * side)).round(digits)
    target = (bars.Close * (1 + 0.01 * side)).round(digits)
    return pd.DataFrame({"position": side, "stop": stop, "target": target})[side.diff().abs() == 2]


def their_trades(bars: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    backtesting = importlib.import_module("backtesting")
    orders = {bars.index.get_loc(row.Index): row for row in rows.itertuples()}

    class Crossover(backtesting.Strategy):
        def init(self) -> None:
            pass

        def next(self) -> None:
            row = orders.get(len(self.data) - 1)
            if row is not None:
                self.position.close()
                place = self.buy if row.position > 0 else self.sell
                place(size=1, sl=row.stop, tp=row.target)

    trades = backtesting.Backtest(bars, Crossover, cash=1e6).run()["_trades"]
    return trades.set_index("EntryTime")


@unittest.skipUnless(importlib.util.find_spec("backtesting") and os.environ.get("BARCAST_REFERENCE"), "no peer or data")
class Peer(unittest.TestCase):
    def test_a_crossover_with_stops_gives_the_same_trades(self) -> None:
        for symbol, name in FILES.items():
            bars = pd.read_csv(Path(os.environ["BARCAST_REFERENCE"], "data", "bars", name), index_col="time")
            bars = bars[["open", "high", "low", "close"]].rename(columns=str.capitalize)
            bars.index = pd.to_datetime(bars.index, utc=True)
            rows = crossover(bars, DIGITS[symbol])
            costless = {symbol: {"spread_floor": 0, "spread_bps": 0}}
            result = barcast.run(bars, positions=rows, symbol=symbol, limits=False, instruments=costless, deposit=1e6)
            ours = result.trades[result.trades.reason != "end"].set_index("open_time")
            self.compare(symbol, bars, rows, ours, their_trades(bars, rows))

    def compare(
        self, symbol: str, bars: pd.DataFrame, rows: pd.DataFrame, ours: pd.DataFrame, theirs: pd.DataFrame
    ) -> None:
        # Where the market opens at or beyond an order's stop or target, they open and close at once, and we refuse it.
        refused = theirs.drop(ours.index)
        self.assertTrue((refused.ExitPrice == refused.EntryPrice).all(), refused)
        theirs = theirs.loc[ours.index].set_axis(ours.index)
        self.assertEqual((ours.side == "buy").to_list(), (theirs.Size > 0).to_list())
        self.assertEqual(ours.open_price.to_list(), theirs.EntryPrice.to_list())
        self.assertEqual(ours.close_time.to_list(), theirs.ExitTime.to_list())
        # A gap through a target fills at the target for us, and at the better open for them.
        differing = ours.close_price != theirs.ExitPrice
        gapped = (ours.reason == "target") & (theirs.ExitPrice.to_numpy() == bars.Open[ours.close_time].to_numpy())
        self.assertEqual(ours[differing & ~gapped].to_dict("records"), [])
        print(f"{symbol}: {len(rows)} crossings, {len(ours) - differing.sum()} equal trades, {differing.sum()} gaps",
              f"through a target, {len(refused)} refused")
