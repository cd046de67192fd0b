"""Overwriting through xarray, whose writers destroy their target before they read any input."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def replaceable(target: Any) -> Path | None:
    """The local file or folder that `target` names, if there is one and it can be swapped."""
    if not isinstance(target, str | os.PathLike):
        return None
    path = Path(os.path.realpath(os.path.expanduser(target)))
    is_plain = os.path.isfile(path) or (os.path.isdir(path) and not os.path.ismount(path))
    return path if is_plain and all(os.access(p, os.W_OK) for p in (path, path.parent)) else None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` if all goes well."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as hidden:
        new, old = Path(hidden, path.name), Path(hidden, f"old-{path.name}")
        yield new
        shutil.copymode(path, new)
        if new.is_file():
            with new.open("rb") as written:
                os.fsync(written.fileno())
            new.replace(path)
            return
        try:
            path.rename(old)
            new.rename(path)
        finally:
            if not path.exists():
                old.rename(path)
