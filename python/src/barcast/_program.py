"""Calls to the barcast program."""

import datetime
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import TypeAlias

# A Setting is the value of any of barcast's flags. None leaves it at its default.
Setting: TypeAlias = (
    str
    | float
    | datetime.date
    | datetime.timedelta
    | os.PathLike[str]
    | Iterable[float | str]
    | Mapping[str, object]
    | None
)


class BarcastError(RuntimeError):
    """barcast refused a request, or failed. The message is its own."""


def find_program() -> str:
    program = shutil.which(os.environ.get("BARCAST_BIN") or "barcast")
    if program is None:
        raise BarcastError("the barcast program was not found: put it on the PATH, or name it in BARCAST_BIN")
    return program


def text_of(value: object) -> str:
    """A setting as its flag takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return value.isoformat() + "Z"
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return f"{value / datetime.timedelta(hours=1):.15g}h"
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=float)
    if isinstance(value, Iterable):
        return ",".join(text_of(item) for item in value)
    return str(value)


def flags(settings: Mapping[str, Setting]) -> list[str]:
    """A keyword that Python reserves, such as from, is written with an underscore at its end."""
    return [
        f"--{name.rstrip('_').replace('_', '-')}={text_of(value)}"
        for name, value in settings.items()
        if value is not None
    ]


def call(
    command: str, arguments: Iterable[str], settings: Mapping[str, Setting], variables: Mapping[str, str]
) -> bytes:
    """Runs a command, and gives what it printed. Its progress and its notes go to standard error as they come."""
    line = [find_program(), command, *flags(settings), "--", *arguments]
    environment = {**os.environ, **variables}
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            line, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, env=environment
        ) as process:
            try:
                failure = _relay(process.stderr or ())
            except KeyboardInterrupt:
                process.send_signal(signal.SIGTERM)
                raise
        if process.returncode != 0:
            raise BarcastError(failure or f"barcast {command} ended with status {process.returncode}")
        output.seek(0)
        return output.read()


def _relay(lines: Iterable[bytes]) -> str:
    """Passes on the program's standard error up to its account of a failure, and gives that."""
    failure = ""
    for line in lines:
        text = line.decode(errors="replace")
        if failure or text.startswith("barcast: "):
            failure += text
        else:
            sys.stderr.write(text)
    return failure.removeprefix("barcast: ").strip()
