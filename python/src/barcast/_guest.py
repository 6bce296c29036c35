"""python -m barcast._guest FILE [--script] [SOURCE] serves a plug-in that another process has handed over."""

import os
import pickle
import runpy
import sys
import types
from pathlib import Path

from barcast._handover import LOADING
from barcast._plugin import protect_output, serve


def _load_script(path: str) -> None:
    """Makes a script's classes those of __main__, which is where pickle looks for them."""
    os.environ[LOADING] = "true"
    module = types.ModuleType("__main__")
    vars(module).update(runpy.run_path(path, run_name="__barcast_plugin__"))
    sys.modules["__main__"] = module


if __name__ == "__main__":
    protect_output()
    if sys.argv[2:3] == ["--script"]:
        _load_script(sys.argv[3])
    serve(pickle.loads(Path(sys.argv[1]).read_bytes()))
