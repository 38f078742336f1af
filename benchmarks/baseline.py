"""An earlier braque to compare with, taken from git. It runs on the libraries that are installed now."""

import io
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

COMMIT = "eb6f2eb"
LAST_RELEASE = "a578ae6"
ROOT = Path(__file__).resolve().parents[1]


def source(earlier):
    """Return the folder to import braque from: this one, or that of a commit, which is `COMMIT` for True.

    An earlier one is kept in `build`, with what numba compiles for it.
    """
    if not earlier:
        return ROOT / "src"
    commit = COMMIT if earlier is True else earlier
    folder = ROOT / "build" / commit
    if not folder.exists():
        archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder / "src"


def python(code, *arguments, earlier=False, **environment):
    """Run code in a process of its own."""
    # An installed package has its bytecode.
    environment = os.environ | {"PYTHONPATH": str(source(earlier)), "PYTHONDONTWRITEBYTECODE": ""} | environment
    command = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=ROOT / "benchmarks", env=environment)


def command(*arguments, **options):
    """Run `braque` with these arguments."""
    python("from braque.cli import main; main()", *arguments, **options)


def in_new_process(function, *arguments, earlier=False):
    """Call a function of the running script in a process of its own, and return its result."""
    path = [str(source(earlier)), *sys.path]
    with mock.patch.object(sys, "path", path), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
