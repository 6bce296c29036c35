"""Write the simulated bars and the expected values of the parity tests of the features and the GP.

    python tools/golden/tables.py DIR

DIR holds the reference implementations features.py and gp.py, which need NumPy, pandas and SciPy.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
import gp  # noqa: E402
from features import CLIP, WARM_UP, features  # noqa: E402

ROOT = Path(__file__).parents[2]
BARS = 1300  # This is more than the window that values are standardised over.


def simulate(seed: int, frequency: str, volatility: float) -> pd.DataFrame:
    """A walk near 1.1 with five digits, whose volatility wanders. It has a gap, a flat stretch and a spike."""
    random = np.random.default_rng(seed)
    activity = np.exp(np.cumsum(random.normal(0, 0.02, BARS)))
    ticks = random.normal(0, volatility / np.sqrt(8), (BARS, 8)) * activity[:, None]
    ticks[600:630] = 0
    ticks[900, 3] = 40 * volatility * activity.max()
    prices = (1.1 * np.exp(np.cumsum(ticks).reshape(BARS, 8))).round(5)
    opens = np.concatenate([[1.1], prices[:-1, -1]])
    times = pd.date_range("2021-01-04", periods=BARS + 49, freq=frequency)
    return pd.DataFrame({
        "time": times[:400].append(times[449:]),
        "open": opens,
        "high": np.maximum(opens, prices.max(axis=1)),
        "low": np.minimum(opens, prices.min(axis=1)),
        "close": prices[:, -1],
        "tick_volume": (2000 * activity * random.uniform(0.5, 1.5, BARS)).round(),
    })


def write(table: pd.DataFrame, path: Path, digits: int) -> None:
    table.to_csv(path, index=False, float_format=f"%.{digits}g", compression={"method": "gzip", "mtime": 0})


def write_features(bars: pd.DataFrame, timeframe: str) -> None:
    columns = pd.concat({name: pd.DataFrame(values) for name, values in features(bars).items()}, axis=1)
    columns.columns = [f"{name}_{i}" if columns[name].shape[1] > 1 else name for name, i in columns.columns]
    usable = columns.iloc[WARM_UP:]
    flat = usable.index[usable.raw_5 == 0]
    clipped = usable.index[usable.concat_diff_0.abs() == CLIP]
    assert len(flat) > 0 and len(clipped) > 0
    columns.insert(0, "time", bars.time)
    folder = ROOT / "services/features/testdata"
    write(bars, folder / f"bars_{timeframe}.csv.gz", 10)
    write(columns.iloc[sorted({*usable.index[::20], *flat[:5], *clipped})], folder / f"features_{timeframe}.csv.gz", 10)


def write_gp(bars: pd.DataFrame) -> None:
    close = bars.close.to_numpy()
    rows = [
        {"bar_time": bars.time[t], "grid": name, **gp.forecast(close[: t + 1], grid=grid)}
        for name, grid in [("published", gp.PUBLISHED), ("default", gp.DEFAULT)]
        for t in range(64, BARS, 20)
    ]
    folder = ROOT / "shared/forecast/gp/testdata"
    folder.mkdir(exist_ok=True)
    write(bars[["time", "close"]], folder / "closes.csv.gz", 10)
    write(pd.DataFrame(rows), folder / "forecasts.csv.gz", 12)


hourly = simulate(1, "h", 1e-3)
write_features(hourly, "H1")
write_features(simulate(2, "min", 1e-4), "M1")
write_gp(hourly)
