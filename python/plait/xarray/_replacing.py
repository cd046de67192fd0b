"""Overwriting through xarray, whose writers destroy their target before they read any input."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from plait import _engine, _native


def replaceable(target: Any) -> Path | None:
    """The local file or folder that `target` names, if there is one."""
    if not isinstance(target, str | os.PathLike):
        return None
    path = Path(os.path.realpath(os.path.expanduser(target)))
    return path if os.path.exists(path) and os.access(path, os.W_OK) else None


def replace(path: Path, write: Callable[[Path], object]) -> None:
    """Has `write` make a hidden file or folder, which replaces `path` if all goes well."""
    is_folder = path.is_dir()

    def fill(stage: str) -> None:
        hidden = Path(stage) if is_folder else Path(stage, path.name)
        write(hidden)
        shutil.copymode(path, hidden)

    folder = path if is_folder else path.parent
    _engine.call("write_staged", folder=str(folder), write=_native.host(fill), replace=is_folder)
