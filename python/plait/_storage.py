"""Paths that the engine cannot reach by itself go through fsspec."""

from __future__ import annotations

import json
import os
import uuid
from datetime import datetime
from typing import Any

from plait import _native

_NATIVE_SCHEMES = {"file", "s3", "s3a", "http", "https", "hdfs", "webhdfs", "swebhdfs"}
# What the file systems call the thing that changes with a file's contents.
_VERSIONS = "ETag etag generation mtime modificationTime LastModified last_modified created".split()


def _plain(fact: object) -> float | str:
    return fact.timestamp() if isinstance(fact, datetime) else str(fact)


def _agree(listed: str, current: str) -> bool:
    """A listing may tell other facts about a file than asking for it does."""
    before, now = json.loads(listed), json.loads(current)
    return all(before[name] == now[name] for name in before.keys() & now.keys())


class _FileSystem:
    """The operations of storage/remote/hosted.c on an fsspec file system."""

    def __init__(self, system: Any) -> None:
        self._system = system
        self._uploads: dict[str, Any] = {}

    def __call__(self, operation: str, *arguments: Any) -> Any:
        return getattr(self, f"_{operation}")(*arguments)

    @staticmethod
    def _entry(key: str, info: dict[str, Any]) -> tuple[str, int, str]:
        facts = {name: info[name] for name in ["size", *_VERSIONS] if info.get(name) is not None}
        return key, info["size"], json.dumps(facts, default=_plain, sort_keys=True)

    def _stat(self, key: str) -> list[tuple[str, int, str]]:
        try:
            self._system.invalidate_cache(key)
            info = self._system.info(key)
        except FileNotFoundError:
            return []
        return [self._entry(key, info)] if info["type"] == "file" else []

    def _list(self, folder: str) -> list[tuple[str, int, str]]:
        self._system.invalidate_cache(folder)
        found = self._system.find(folder, detail=True)
        return [self._entry(key, info) for key, info in found.items() if key.startswith(folder)]

    def _read(self, key: str, version: str, offset: int, size: int) -> bytes | None:
        data = bytes(self._system.cat_file(key, offset, offset + size))
        return data if any(_agree(version, entry[2]) for entry in self._stat(key)) else None

    def _begin(self, key: str) -> str:
        folder, slash, name = key.rpartition("/")
        hidden = f"{folder}{slash}.{name}.{uuid.uuid4().hex}"
        self._system.makedirs(folder, exist_ok=True)
        self._uploads[hidden] = self._system.open(hidden, "wb")
        return hidden

    def _put(self, key: str, hidden: str, data: bytes) -> None:
        self._uploads[hidden].write(data)

    def _end(self, key: str, hidden: str, keep: bool) -> None:
        self._uploads[hidden].close()
        if keep:
            self._system.mv(hidden, key)
        else:
            self._system.rm_file(hidden)
        del self._uploads[hidden]

    def _remove(self, key: str) -> None:
        if self._stat(key):
            self._system.rm_file(key)


def locate(arguments: dict[str, Any]) -> dict[str, Any]:
    """`arguments`, with `path` and `filesystem` as the engine takes them."""
    path, system = arguments["path"], arguments.get("filesystem")
    if hasattr(path, "read") or hasattr(path, "write"):
        raise TypeError("give a path or a URL, not an open file")
    single = isinstance(path, str | os.PathLike)
    paths = [os.fspath(each) for each in ([path] if single else path)]
    scheme, has_scheme, _ = paths[0].partition("://") if paths else ("", "", "")
    if system in (None, "fsspec", "arrow") and (not has_scheme or scheme in _NATIVE_SCHEMES):
        return {**arguments, "path": paths[0] if single else paths, "filesystem": None}

    import fsspec
    from fsspec.implementations.arrow import ArrowFSWrapper

    if system is None or isinstance(system, str):
        system = fsspec.url_to_fs(paths[0], **(arguments.get("storage_options") or {}))[0]
    elif not isinstance(system, fsspec.AbstractFileSystem):
        system = ArrowFSWrapper(system)
    # In a chain such as simplecache::gs://bucket/key, a link without a path has the next one's.
    paths = [next((link for link in each.split("::") if "://" in link), each) for each in paths]
    paths = [system._strip_protocol(each) for each in paths]
    return {
        **arguments,
        "path": paths[0] if single else paths,
        "filesystem": _native.host(_FileSystem(system)),
        "storage_options": None,
    }
