"""Run barcast on data frames, and write its forecasters and policies in Python.

The package only carries data to and from the barcast program, which does all the forecasting and trading.
"""

from barcast._commands import forecast, ingest, judge, report, run
from barcast._plugin import Forecaster, Plugin, Policy, serve
from barcast._program import BarcastError
from barcast._result import Result

__all__ = [
    "BarcastError",
    "Forecaster",
    "Plugin",
    "Policy",
    "Result",
    "forecast",
    "ingest",
    "judge",
    "report",
    "run",
    "serve",
]
