"""Hands a plug-in that lives in this process to the one that barcast starts."""

import importlib
import importlib.util
import os
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

from barcast._plugin import Plugin

# This is set while a script is run again only for the classes that it defines.
LOADING = "_BARCAST_LOADING_PLUGIN"


def command_for(plugin: Plugin, folder: Path) -> str:
    """Saves a plug-in into a folder, and gives the command that serves it."""
    if not isinstance(plugin, Plugin):
        raise TypeError(f"plugin must be a command, or an instance of a Forecaster or a Policy, not {plugin!r}")
    if os.environ.get(LOADING):
        raise RuntimeError('the script that defines a plug-in must call barcast under `if __name__ == "__main__":`')
    path = folder / "plugin.pickle"
    words = [sys.executable, "-m", "barcast._guest", str(path)]
    script = getattr(sys.modules["__main__"], "__file__", None)
    source = getattr(sys.modules[type(plugin).__module__], "__file__", None)
    if importlib.util.find_spec("cloudpickle"):
        path.write_bytes(importlib.import_module("cloudpickle").dumps(plugin))
    elif source is None:
        raise RuntimeError("a plug-in that is defined in a notebook needs cloudpickle: pip install cloudpickle")
    else:
        path.write_bytes(pickle.dumps(plugin))
        words += ["--script"] if source == script else []
    # Naming the source makes a change of it a change of the run's settings.
    words += [source] if source else []
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
