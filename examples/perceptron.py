"""A small PyTorch network that forecasts three quantiles of the next bar's return.

    barcast run EURUSD_H1.csv --plugin 'python examples/perceptron.py' --out out/perceptron
"""

import numpy as np
import pandas as pd
import torch

import barcast

LEVELS = (0.1, 0.5, 0.9)
LAGS = 8


class Perceptron(barcast.Forecaster):
    horizons = (1,)
    lookback = LAGS

    def inputs(self, bars: pd.DataFrame) -> torch.Tensor:
        """Each bar's latest returns, its own first."""
        returns = np.log(bars.close).diff() / self.scale
        lagged = pd.concat([returns.shift(lag) for lag in range(LAGS)], axis=1)
        return torch.tensor(lagged.fillna(0).clip(-5, 5).to_numpy(), dtype=torch.float32)

    def fit(self, bars: pd.DataFrame) -> None:
        torch.set_num_threads(1)
        # The scale comes from the training span. Taking it from the bars in predict would look ahead.
        self.scale = np.log(bars.close).diff().std()
        inputs = self.inputs(bars)
        outcomes = inputs[1:, :1]
        levels = torch.tensor(LEVELS)
        self.network = torch.nn.Sequential(torch.nn.Linear(LAGS, 16), torch.nn.Tanh(), torch.nn.Linear(16, len(LEVELS)))
        optimiser = torch.optim.Adam(self.network.parameters(), lr=0.02)
        for _ in range(100):
            miss = outcomes - self.network(inputs[:-1])
            pinball = torch.maximum(levels * miss, (levels - 1) * miss).mean()
            optimiser.zero_grad()
            pinball.backward()
            optimiser.step()

    def predict(self, bars: pd.DataFrame) -> dict[str, torch.Tensor]:
        with torch.no_grad():
            quantiles = self.network(self.inputs(bars)) * self.scale
        return {f"q_{level}": quantiles[:, i] for i, level in enumerate(LEVELS)}


if __name__ == "__main__":
    barcast.serve(Perceptron())
