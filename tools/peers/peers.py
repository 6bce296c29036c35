"""Compares calibrated naive with three well-known forecasters of volatility, by pinball loss over 49 quantiles.

    python tools/peers/peers.py BARCAST FOLDER

BARCAST is the program, and FOLDER holds hourly bars as SYMBOL_H1.parquet. It needs NumPy, SciPy, pandas, pyarrow and
arch. Each peer is fitted only to earlier bars, and again every REFIT_EVERY bars.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from arch import arch_model
from numpy.typing import NDArray
from scipy import stats

Floats: TypeAlias = NDArray[np.float64]

LEVELS = np.arange(1, 50) / 50
TAILS = (0.001, 0.01, 0.99, 0.999)
HORIZONS = (1, 24)
# Naive's first forecast is at bar 100, and its first 3,000 are not scored.
FIRST_SCORED = 3100
REFIT_EVERY = 2000
# A fit looks back at most this many bars.
WINDOW = 20_000
# Paths that are simulated for a horizon beyond one bar. Only every 24th forecast is scored there.
PATHS = 2000
HAR_SPANS = (1, 6, 24, 120, 500)


def spans(bars: int) -> Iterator[tuple[int, int, int]]:
    """Gives the first bar of each fit, the first that it forecasts from, and the one after its last."""
    for start in range(FIRST_SCORED, bars, REFIT_EVERY):
        yield max(start - WINDOW, 0), start, min(start + REFIT_EVERY, bars)


def scored_bars(bars: int, horizon: int) -> NDArray[np.int64]:
    """The bars whose forecasts are scored. Their horizons do not overlap."""
    return np.arange(FIRST_SCORED, bars - horizon, horizon)


def simulate(variance: Floats, parameters: pd.Series, shocks: Floats) -> Floats:
    """Gives the quantiles of the sum of some bars' returns under GJR-GARCH, from each first bar's variance."""
    variance = variance[:, None]
    total = np.zeros((len(variance), shocks.shape[1]))
    for shock in shocks:
        total += np.sqrt(variance) * shock
        response = (parameters["alpha[1]"] + parameters["gamma[1]"] * (shock < 0)) * shock**2
        variance = parameters["omega"] + variance * (response + parameters["beta[1]"])
    return np.asarray(np.quantile(total, LEVELS, axis=1).T)


def garch(returns: Floats) -> dict[tuple[str, int], Floats]:
    """Gives the quantiles of GJR-GARCH with Student's t, and of filtered historical simulation on the same fit."""
    random = np.random.default_rng(1)
    unit = returns[:FIRST_SCORED].std()
    parts: dict[tuple[str, int], list[Floats]] = {}
    for first, start, end in spans(len(returns)):
        model = arch_model(returns[first:end] / unit, mean="Zero", p=1, o=1, q=1, dist="t", rescale=False)
        fit = model.fit(last_obs=start - first + 1, disp="off", show_warning=False)
        variances = fit.forecast(start=start - first, reindex=False).variance.to_numpy()[:, 0]
        residuals = fit.std_resid[np.isfinite(fit.std_resid)]
        degrees = fit.params["nu"]
        student = stats.t(degrees, scale=np.sqrt((degrees - 2) / degrees))
        for horizon in HORIZONS:
            bars = scored_bars(len(returns), horizon)
            variance = variances[bars[(bars >= start) & (bars < end)] - start]
            if horizon == 1:
                with_t = np.outer(np.sqrt(variance), student.ppf(LEVELS))
                filtered = np.outer(np.sqrt(variance), np.quantile(residuals, LEVELS))
            else:
                with_t = simulate(variance, fit.params, student.rvs((horizon, PATHS), random_state=random))
                filtered = simulate(variance, fit.params, random.choice(residuals, (horizon, PATHS)))
            parts.setdefault(("gjr_t", horizon), []).append(unit * with_t)
            parts.setdefault(("fhs", horizon), []).append(unit * filtered)
    return {key: np.concatenate(quantiles) for key, quantiles in parts.items()}


def seasonal_har(bars: pd.DataFrame, horizon: int) -> Floats:
    """Regresses the log of the coming true ranges on those of the last bars, less the hour of the week's pattern.

    Its quantiles are those of the earlier returns over their forecasts. It is told the times of the coming bars.
    """
    previous = bars.close.shift(fill_value=bars.open.iloc[0])
    ranges = np.log(np.maximum(bars.high, previous) / np.minimum(bars.low, previous))
    ranges = ranges.clip(lower=ranges[:FIRST_SCORED].median() / 20)
    hour = (bars.time.dt.dayofweek * 24 + bars.time.dt.hour).to_numpy()
    relative = (ranges / ranges.rolling(120, min_periods=1).mean()).to_numpy()
    outcomes = np.log(bars.close.shift(-horizon) / bars.close).to_numpy()
    scored = scored_bars(len(bars), horizon)

    def ahead(values: pd.Series) -> Floats:
        return np.asarray(0.5 * np.log((values**2).rolling(horizon).sum().shift(-horizon)))

    parts = []
    for first, start, end in spans(len(bars)):
        totals = np.bincount(hour[first:start], relative[first:start], 168)
        pattern = pd.Series(((totals + 1) / (np.bincount(hour[first:start], minlength=168) + 1))[hour])
        means = [np.log((ranges / pattern).rolling(span, min_periods=1).mean()) for span in HAR_SPANS]
        inputs = np.column_stack([np.ones(len(bars)), ahead(pattern), *means])
        known = slice(first, start - horizon + 1)
        weights = np.linalg.lstsq(inputs[known], ahead(ranges)[known], rcond=None)[0]
        spreads = np.exp(inputs @ weights)
        shape = np.quantile(outcomes[known] / spreads[known], LEVELS)
        parts.append(np.outer(spreads[scored[(scored >= start) & (scored < end)]], shape))
    return np.concatenate(parts)


def naive(barcast: str, file: Path) -> pd.DataFrame:
    """Runs barcast, and gives its forecasts by horizon and time."""
    levels = ",".join(str(level) for level in (*LEVELS, *TAILS))
    horizons = ",".join(str(horizon) for horizon in HORIZONS)
    command = [barcast, "run", str(file), "--model", "naive", "--horizons", horizons, "--quantiles", levels]
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*command, "--out", out], check=True, stdout=subprocess.DEVNULL)
        rows = pd.read_csv(Path(out) / "forecasts.csv", engine="pyarrow")
    rows["bar_time"] = pd.to_datetime(rows.bar_time, utc=True)
    return rows.set_index(["horizon", "bar_time"])


def pinball(quantiles: Floats, outcomes: Floats) -> float:
    misses = outcomes[:, None] - quantiles
    return float(np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean())


def compare(barcast: str, file: Path) -> Iterator[dict[str, float | str]]:
    """Gives, for each horizon, naive's loss over each peer's, and the counts of the breaches of naive's tails."""
    bars = pd.read_parquet(file)
    bars["time"] = pd.to_datetime(bars.time, utc=True)
    ours = naive(barcast, file)
    logs = np.log(bars.close.to_numpy())
    peers = garch(np.diff(logs, prepend=logs[0]))
    for horizon in HORIZONS:
        peers["har", horizon] = seasonal_har(bars, horizon)
        scored = scored_bars(len(bars), horizon)
        outcomes = logs[scored + horizon] - logs[scored]
        rows = ours.loc[horizon]
        loss = pinball(rows.loc[bars.time[scored], [f"q_{level}" for level in LEVELS]].to_numpy(), outcomes)
        result: dict[str, float | str] = {"series": file.stem, "horizon": horizon}
        for name in ("gjr_t", "fhs", "har"):
            result[name] = loss / pinball(peers[name, horizon], outcomes)
        rows = rows.loc[bars.time[FIRST_SCORED] :].dropna(subset=["realized_move"])
        result["forecasts"] = len(rows)
        for level in TAILS:
            result[f"q_{level}"] = ((rows.realized_move < rows[f"q_{level}"]) == (level < 0.5)).sum()
        yield result


def main() -> None:
    barcast, folder = sys.argv[1:]
    files = sorted(Path(folder).glob("*_H1.parquet"))
    results = pd.DataFrame([result for file in files for result in compare(barcast, file)])
    for horizon, rows in results.groupby("horizon"):
        ratios = rows.set_index("series")[["gjr_t", "fhs", "har"]]
        print(f"Horizon {horizon}: naive's pinball loss over each peer's")
        print(ratios.round(4).to_string())
        print("Series won:", (ratios < 1).sum().to_dict(), "of", len(ratios))
        print("Geometric mean:", np.exp(np.log(ratios).mean()).round(4).to_dict())
        breaches = rows[[f"q_{level}" for level in TAILS]].sum() / rows.forecasts.sum()
        print("Breaches, %:", (100 * breaches).round(3).to_dict(), end="\n\n")


if __name__ == "__main__":
    main()
