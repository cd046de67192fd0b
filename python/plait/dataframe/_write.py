"""Writing frames to files, and reading JSON Lines."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from plait import _engine
from plait._delayed import delayed
from plait.dataframe._core import Frame, frame_from
from plait.dataframe._sql import write_table

NameFunction = Callable[[int], str]


def _names(frame: Frame, name_function: NameFunction | None, first: int = 0) -> list[str] | None:
    if name_function is None:
        return None
    if not callable(name_function):
        raise ValueError("name_function must be a function of a partition's number")
    return [name_function(first + number) for number in range(frame._ask("layout")["npartitions"])]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _text_options(compression: Any, **options: Any) -> dict[str, Any]:
    """pandas takes a codec's name, or a mapping with its level."""
    if isinstance(compression, Mapping):
        settings = dict(compression)
        compression = settings.pop("method")
        level = settings.pop("compresslevel", None) or settings.pop("level", None)
        options.update(settings, compression_level=level)
    for tuning in ("chunksize", "compute_kwargs", "scheduler"):
        options.pop(tuning, None)
    if options.pop("errors", "strict") != "strict":
        raise NotImplementedError("errors= must be 'strict'")
    return _given(compression=compression, **options)


def _require_lines(orient: str, lines: bool | None) -> None:
    if orient != "records" or lines is False:
        raise NotImplementedError("only JSON Lines is offered: orient='records', lines=True")


def _as_arrow_types(frame: Any, schema: Any) -> Any:
    """`schema` is pyarrow's, or a mapping to its types. Columns that it leaves out keep theirs."""
    import pyarrow as pa

    wanted = {}
    for field in pa.schema(schema):
        if field.name not in frame.columns:
            if field.name in frame._meta.index.names or field.name.startswith("__"):
                continue
            raise ValueError(f"schema= has {field.name!r}, which is not a column")
        if not pa.types.is_dictionary(field.type):
            wanted[field.name] = pd.ArrowDtype(field.type)
    return frame.astype(wanted)


def _later(write: Callable[[], Any]) -> Any:
    return delayed(write, pure=False, traverse=False)()


class TextWriters(Frame):
    __slots__ = ()

    def to_csv(
        self,
        filename: Any,
        single_file: bool = False,
        encoding: str = "utf-8",
        mode: str = "wt",
        name_function: NameFunction | None = None,
        compression: Any = None,
        compute: bool = True,
        index: bool = True,
        **options: Any,
    ) -> Any:
        """Writes a file for each partition, or with `single_file` one in all; gives the paths."""
        if single_file and name_function:
            raise ValueError("name_function cannot go with single_file=True")
        write = partial(
            _engine.write,
            "to_csv",
            "self",
            self=self._snapshot(),
            path=filename,
            single_file=single_file,
            encoding=encoding,
            mode=mode,
            names=_names(self, name_function),
            index=index,
            **_text_options(compression, **options),
        )
        return write() if compute else [_later(write)]

    def to_sql(
        self,
        name: str,
        uri: str,
        schema: str | None = None,
        if_exists: str = "fail",
        index: bool = True,
        *,
        compute: bool = True,
        parallel: bool = False,
        engine_kwargs: dict[str, Any] | None = None,
        **options: Any,
    ) -> Any:
        """Stores the rows in a table, through SQLAlchemy and in one transaction."""
        options["index"] = index
        write = partial(
            write_table, self._snapshot(), name, uri, engine_kwargs, schema, if_exists, options
        )
        return write() if compute else _later(write)


class Writers(TextWriters):
    __slots__ = ()

    def to_json(
        self,
        url_path: Any,
        orient: str = "records",
        lines: bool | None = None,
        compute: bool = True,
        compression: Any = None,
        name_function: NameFunction | None = None,
        **options: Any,
    ) -> Any:
        """Writes JSON Lines, a file for each partition, and gives the paths."""
        _require_lines(orient, lines)
        if options.pop("index", False):
            raise ValueError("index=True cannot go with orient='records'")
        write = partial(
            _engine.write,
            "to_json",
            "self",
            self=self._snapshot(),
            path=url_path,
            names=_names(self, name_function),
            **_text_options(compression, **options),
        )
        return write() if compute else [_later(write)]

    def to_parquet(
        self,
        path: Any,
        compression: str | None = "snappy",
        write_index: bool = True,
        append: bool = False,
        overwrite: bool = False,
        ignore_divisions: bool = False,
        partition_on: Any = None,
        storage_options: Mapping[str, Any] | None = None,
        custom_metadata: Mapping[Any, Any] | None = None,
        write_metadata_file: bool | None = None,
        compute: bool = True,
        compute_kwargs: Mapping[str, Any] | None = None,
        schema: Any = "infer",
        name_function: NameFunction | None = None,
        filesystem: Any = None,
        engine: str | None = None,
        **options: Any,
    ) -> Any:
        """Writes a folder with a file for each partition."""
        if write_metadata_file:
            raise NotImplementedError("write_metadata_file=True is not offered")
        as_it_is = schema is None or isinstance(schema, str)
        frame = self._snapshot() if as_it_is else _as_arrow_types(self, schema)
        if options.get("version") == "2.6":
            del options["version"]
        for tuning in ("data_page_size", "write_batch_size", "dictionary_pagesize_limit"):
            options.pop(tuning, None)
        where = _given(path=path, storage_options=storage_options, filesystem=filesystem)

        def write() -> None:
            first = _engine.call("next_part", **where) if append and name_function else 0
            _engine.write(
                "to_parquet",
                "self",
                self=frame,
                compression=compression,
                write_index=write_index,
                append=append,
                overwrite=overwrite,
                partition_on=partition_on,
                custom_metadata=custom_metadata,
                names=_names(frame, name_function, first),
                **where,
                **options,
            )

        return write() if compute else _later(write)


def to_sql(df: TextWriters, name: str, uri: str, *args: Any, **options: Any) -> Any:
    return df.to_sql(name, uri, *args, **options)


def to_csv(df: TextWriters, filename: Any, *args: Any, **options: Any) -> Any:
    return df.to_csv(filename, *args, **options)


def to_json(df: Writers, url_path: Any, *args: Any, **options: Any) -> Any:
    return df.to_json(url_path, *args, **options)


def to_parquet(df: Writers, path: Any, *args: Any, **options: Any) -> Any:
    return df.to_parquet(path, *args, **options)


def read_json(
    url_path: Any,
    orient: str = "records",
    lines: bool | None = None,
    dtype: Any = None,
    meta: Any = None,
    **options: Any,
) -> Any:
    """The table in a JSON Lines file, a list of them or a glob."""
    _require_lines(orient, lines)
    for tuning in ("sample", "engine", "precise_float"):
        options.pop(tuning, None)
    if options.pop("errors", "strict") != "strict":
        raise NotImplementedError("errors= must be 'strict'")
    frame = frame_from("read_json", path=url_path, **options)
    if meta is not None:
        dtype = dict(getattr(meta, "dtypes", meta))
        frame = frame[list(dtype)]
    return frame if dtype is None or isinstance(dtype, bool) else frame.astype(dtype)
