"""List what a checkpoint holds. Its tensors have PyTorch's names and layouts.

    python checkpoint.py out/ginar/checkpoint
"""

import json
import sys
from pathlib import Path

from safetensors.numpy import load_file


def describe(folder: Path) -> None:
    manifest = json.loads((folder / "manifest.json").read_text())
    print(manifest["id"], "has seen bars until", manifest["seen_until"])
    for name, weights in load_file(folder / "weights.safetensors").items():
        print(name, weights.shape)


if __name__ == "__main__":
    describe(Path(sys.argv[1]))
