"""The results of a run."""

import html
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from barcast._frames import Frame, Library, read_csv


class Result:
    """The files in a run's folder, as frames. In a notebook it shows the report."""

    def __init__(self, path: str | Path, library: Library = "pandas", text: str = "", keep: object = None) -> None:
        self.path = Path(path)
        self.text = text
        self._library: Library = library
        # A temporary folder lasts for as long as something refers to it.
        self._keep = keep

    @cached_property
    def summary(self) -> dict[str, Any]:
        """All of summary.json."""
        summary: dict[str, Any] = json.loads((self.path / "summary.json").read_text(encoding="utf-8"))
        return summary

    @property
    def verdict(self) -> str:
        """Either edge or no_evidence."""
        return str(self.summary["verdict"])

    @property
    def reason(self) -> str:
        """Why the verdict is what it is."""
        return str(self.summary["evidence"]["reason"])

    @cached_property
    def trades(self) -> Frame:
        return read_csv(self.path / "trades.csv", self._library)

    @cached_property
    def forecasts(self) -> Frame:
        return read_csv(self.path / "forecasts.csv", self._library)

    @cached_property
    def equity(self) -> Frame:
        return read_csv(self.path / "equity.csv", self._library)

    def __repr__(self) -> str:
        return self.text or f"Result({str(self.path)!r})"

    def _repr_html_(self) -> str:
        """The report, in a frame that keeps its styles and its script apart from the notebook's."""
        page = html.escape((self.path / "report.html").read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="width:100%;height:900px;border:0"></iframe>'
