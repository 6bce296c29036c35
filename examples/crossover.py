"""A moving-average crossover with a stop, as a policy.

    barcast run EURUSD_H1.csv --plugin 'python examples/crossover.py' --out out/crossover
"""

import pandas as pd

import barcast


class Crossover(barcast.Policy):
    def __init__(self, fast: int = 20, slow: int = 50, stop: float = 0.005) -> None:
        self.fast = fast
        self.slow = slow
        self.stop = stop

    def decide(self, bars: pd.DataFrame) -> pd.DataFrame:
        gap = bars.close.rolling(self.fast).mean() - bars.close.rolling(self.slow).mean()
        position = (gap > 0).astype(float) - (gap < 0).astype(float)
        # The stop is set where the position changes. A stop on every row would trail the price.
        stop = (bars.close * (1 - self.stop * position)).where(position.diff() != 0)
        return pd.DataFrame({"position": position, "stop": stop})


if __name__ == "__main__":
    barcast.serve(Crossover())
