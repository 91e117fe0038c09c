"""ONNX and source code, by the nnblas command. It ends at its first error, so it gets a process."""

import os
import subprocess
import tempfile
from pathlib import Path

from ._library import c_string, check, lib, with_advice
from ._network import Network

FORMS = (".onnx", ".c", ".f90")


def run(*arguments: str | Path) -> None:
    program = Path(__file__).with_name("nnblas")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        message = done.stderr.removeprefix("nnblas: ").partition("\n")[0]
        is_about_file = message.startswith(("cannot open", "cannot write", "cannot read"))
        raise (OSError if is_about_file else ValueError)(with_advice(message))


def import_onnx(path: str | os.PathLike[str]) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "model.safetensors")
        run("import", os.path.abspath(path), "-o", saved)
        return Network.made_by(lib.nnb_load, c_string(saved))


def export(network: Network, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in FORMS:
        raise ValueError(
            f"{os.fspath(path)!r} must end in .onnx, .c or .f90, which chooses the form"
        )
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "model.safetensors")
        check(lib.nnb_save(network.pointer, c_string(saved)))
        run("export", saved, "-o", os.path.abspath(path))
