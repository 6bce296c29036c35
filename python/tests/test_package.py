"""These need the barcast program, and the folder examples in the working directory."""

import contextlib
import io
import sys
import unittest
from importlib import resources

import numpy as np
import pandas as pd
import polars as pl

import barcast


def make_bars(count: int = 3000) -> pd.DataFrame:
    """Hourly bars in which each return correlates 0.4 with the last, indexed by their times in New York."""
    noise = np.random.default_rng(1).normal(0, 0.001, count)
    returns = pd.Series(noise).ewm(alpha=0.6, adjust=False).mean().to_numpy() / 0.6
    close = (1.1 * np.exp(returns.cumsum())).round(5)
    opened = np.concatenate([[1.1], close[:-1]])
    high = (np.maximum(opened, close) + 0.0002).round(5)
    low = (np.minimum(opened, close) - 0.0002).round(5)
    times = pd.date_range("2024-01-01", periods=count, freq="h", tz="America/New_York")
    return pd.DataFrame({"Open": opened, "High": high, "Low": low, "Close": close}, index=times)


BARS = make_bars()


class Follow(barcast.Policy):
    library = "polars"

    def decide(self, bars: pl.DataFrame) -> pl.Series:
        print("a stray line")
        return bars["close"].diff().sign()


class Scaled(barcast.Forecaster):
    def predict(self, bars: pd.DataFrame) -> pd.Series:
        moves = bars.close.diff()
        return (moves - moves.mean()) / moves.std() / 1e4


class Drifting(barcast.Forecaster):
    horizons = (2,)

    def predict(self, bars: pd.DataFrame) -> np.ndarray:
        return np.full(len(bars), 0.001)


class Broken(barcast.Policy):
    def decide(self, bars: pd.DataFrame) -> pd.Series:
        return bars["no such column"]


def example(name: str) -> str:
    return f"'{sys.executable}' examples/{name}.py"


class Frames(unittest.TestCase):
    def setUp(self) -> None:
        self.printed = self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def test_a_series_of_positions_trades_as_a_plugin_does(self) -> None:
        result = barcast.run(BARS, positions=np.sign(BARS.Close.diff()), symbol="EURUSD", limits=False)
        self.assertEqual(result.verdict, "edge", result.reason)
        self.assertEqual(result.trades.open_time[0], BARS.index[2])
        self.assertIn("<iframe srcdoc=", result._repr_html_())

        frame = pl.from_pandas(BARS.reset_index(names="time"))
        asked = barcast.run(frame, plugin=Follow(), symbol="EURUSD", limits=False)
        self.assertIsInstance(asked.trades, pl.DataFrame)
        self.assertEqual(asked.trades["profit"].to_list(), result.trades.profit.to_list())
        self.assertIn("a stray line", self.printed.getvalue())

        judged = barcast.judge(result.trades, BARS, symbol="EURUSD")
        self.assertEqual(judged.summary["trading"]["net_profit"], result.summary["trading"]["net_profit"])

    def test_several_symbols_are_mappings(self) -> None:
        bars = {"EUR-USD": BARS[:600], "GBPUSD=X": BARS[:600]}
        signs = np.sign(BARS.Close[:600].diff())
        weights = pd.DataFrame({"EUR-USD": signs, "GBPUSD=X": -signs})
        result = barcast.run(bars, positions=dict(weights), limits=False)
        self.assertEqual(result.summary["outside"]["unmatched_rows"], 0)
        self.assertEqual(set(result.trades.symbol), {"EURUSD", "GBPUSD"})
        self.assertEqual(barcast.judge(result.trades, bars).summary["bars"], 2 * 598)

    def test_outside_inputs_are_frames_and_a_period_a_timedelta(self) -> None:
        inputs = {"range": (BARS.High - BARS.Low)[:900]}
        every = pd.Timedelta(days=10)
        result = barcast.run(BARS[:900], model="linear", steps=5, with_=inputs, retrain_every=every)
        self.assertEqual([source["name"] for source in result.summary["settings"]["sources"]], ["range"])
        self.assertEqual(result.summary["settings"]["retrain_every"], "10d")

    def test_a_forecast_has_a_row_for_each_horizon(self) -> None:
        forecast = barcast.forecast({"EUR/USD": BARS}, horizons=[1, 24], quantiles=[0.1, 0.9])
        self.assertEqual(forecast.horizon.to_list(), [1, 24])
        self.assertEqual(forecast.bar_time[0], BARS.index[-1])
        self.assertLess(forecast["q_0.1"][1], forecast["q_0.1"][0])

    def test_a_plugin_forecasts_from_the_last_bar(self) -> None:
        forecast = barcast.forecast(BARS, plugin=Drifting(), quantiles=[0.5], calibrate=False)
        self.assertEqual(forecast.horizon.to_list(), [2])
        self.assertAlmostEqual(forecast["q_0.5"][0], BARS.Close.iloc[-1] * np.exp(0.001), places=4)

    def test_errors_name_their_cause(self) -> None:
        with self.assertRaisesRegex(barcast.BarcastError, "look-ahead at the bar 2024"):
            barcast.run(BARS, plugin=Scaled())
        with self.assertRaisesRegex(barcast.BarcastError, "KeyError: 'no such column'"):
            barcast.run(BARS, plugin=Broken())
        with self.assertRaisesRegex(barcast.BarcastError, "--min-zz"):
            barcast.run(BARS, min_zz=1)

    def test_it_is_typed(self) -> None:
        self.assertTrue(resources.files("barcast").joinpath("py.typed").is_file())

    def test_the_crossover_example_stops_its_losses(self) -> None:
        result = barcast.run(BARS, plugin=example("crossover"), symbol="EURUSD")
        self.assertEqual(set(result.trades.reason) - {"end"}, {"signal", "stop"})

    def test_the_models_among_the_examples_find_a_planted_edge(self) -> None:
        for name, every in ("boosted", "4w"), ("perceptron", None):
            result = barcast.run(
                BARS, plugin=example(name), symbol="EURUSD", train_until=BARS.index[1500], retrain_every=every
            )
            self.assertEqual(result.verdict, "edge", f"{name}: {result.reason}")
            self.assertEqual(result.forecasts.bar_time.min(), BARS.index[1500])
