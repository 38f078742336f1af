"""What a cohort's output folder remembers, so that a run can resume and never reuses what is out of date.

Each piece of work is a file named by a digest of everything that it depends on.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .._utils.atomic import SCRATCH_PREFIX, reserved, staged_file

SET_ASIDE = "earlier"


def digest(*parts: object) -> str:
    """Digest plain values, along with braque's code."""
    return hashlib.sha256(json.dumps([_code_digest(), parts], sort_keys=True).encode()).hexdigest()[:24]


@cache
def _code_digest() -> str:
    """Digest the package's code, tables and weights. Between releases its results may change, and its version not."""
    package = Path(__file__).parents[1]
    files = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".csv", ".npz"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def content_digest(path: Path) -> str:
    """Digest a file, or all the files of a folder."""
    total = hashlib.sha256()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            total.update(bytes(file.relative_to(path)) + hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:24]


@dataclass(frozen=True)
class Ledger:
    """The hidden part of an output folder."""

    out: Path

    @property
    def folder(self) -> Path:
        """Where the work is kept."""
        return self.out / ".braque"

    def path(self, kind: str, key: str, suffix: str = ".h5ad") -> Path:
        """Name a piece of work."""
        return self.folder / f"{kind}-{key}{suffix}"

    def owns(self, output: Path) -> bool:
        """Tell whether a file is just as a cohort run wrote it, and so holds nothing of the user's."""
        return self.path("written", content_digest(output), "").exists()

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Keep other runs out. However this one ends, remove what stopped workers left half done."""
        with reserved(self.out):
            try:
                yield
            finally:
                for leftover in (*self.out.glob(f"{SCRATCH_PREFIX}*"), *self.folder.glob(f"{SCRATCH_PREFIX}*")):
                    shutil.rmtree(leftover, ignore_errors=True)

    @contextmanager
    def writing(self, output: Path) -> Iterator[Path]:
        """Yield a scratch path for an output. It is entered here before it appears, in case the run is killed."""
        with staged_file(output) as scratch:
            yield scratch
            self.enter(scratch)

    def enter(self, file: Path) -> str:
        """Remember a file's content as a cohort run's own, and return its digest."""
        self.folder.mkdir(exist_ok=True)
        self.path("written", content := content_digest(file), "").touch()
        return content

    def set_aside(self, output: Path) -> Path:
        """Move a result that is not of the current model out of the way. It may hold a person's names."""
        folder = self.out / SET_ASIDE
        folder.mkdir(exist_ok=True)
        if (target := folder / output.name).exists():
            target.replace(target.with_stem(f"{target.stem}-{content_digest(target)[:8]}"))
        return output.replace(target)

    def tidy(self, keep: Iterable[Path]) -> None:
        """Remove work that is out of date."""
        for work in set(self.folder.glob("*-*.*")).difference(keep):
            work.unlink()
