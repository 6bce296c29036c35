"""LightGBM as a forecaster of the next bar, fitted again as the bars go by.

    barcast run EURUSD_H1.csv --plugin 'python examples/boosted.py' --retrain-every 13w --out out/boosted
"""

import lightgbm
import numpy as np
import pandas as pd

import barcast


def features(bars: pd.DataFrame) -> pd.DataFrame:
    """Each row uses only its own bar and earlier ones. The moves are in units of the recent volatility."""
    log_close = np.log(bars.close)
    volatility = log_close.diff().rolling(100).std()
    moves = {f"move_{span}": log_close.diff(span) / volatility for span in (1, 2, 4, 8, 24)}
    return pd.DataFrame({**moves, "hour": bars.index.hour, "volatility": volatility})


class Boosted(barcast.Forecaster):
    horizons = (1,)

    def fit(self, bars: pd.DataFrame) -> None:
        inputs = features(bars)
        outcome = inputs.move_1.shift(-1)
        known = np.isfinite(outcome)
        settings = {"learning_rate": 0.05, "num_leaves": 7, "seed": self.seed, "num_threads": 1, "verbose": -1}
        self.model = lightgbm.train(settings, lightgbm.Dataset(inputs[known], outcome[known].clip(-4, 4)), 60)

    def predict(self, bars: pd.DataFrame) -> pd.Series:
        inputs = features(bars)
        return self.model.predict(inputs, num_threads=1) * inputs.volatility


if __name__ == "__main__":
    barcast.serve(Boosted())
