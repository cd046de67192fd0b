"""Lazy, partitioned tables with pandas' answers: Dask's DataFrame API."""

from plait._compute import compute, persist
from plait.dataframe import extensions, utils
from plait.dataframe._arrays import from_array, from_dask_array
from plait.dataframe._frame import DataFrame, Scalar, Series
from plait.dataframe._functions import from_delayed, from_map, map_overlap, map_partitions
from plait.dataframe._index import Index
from plait.dataframe._io import (
    from_arrow,
    from_dict,
    from_pandas,
    read_csv,
    read_fwf,
    read_parquet,
    read_table,
)
from plait.dataframe._joins import concat, merge, merge_asof
from plait.dataframe._partitions import repartition
from plait.dataframe._reshape import get_dummies, melt, pivot_table
from plait.dataframe._rowwise import isna
from plait.dataframe._specs import Aggregation
from plait.dataframe._sql import read_sql, read_sql_query, read_sql_table
from plait.dataframe._times import to_datetime, to_numeric, to_timedelta
from plait.dataframe._write import read_json, to_csv, to_json, to_parquet, to_sql
from plait.dataframe.utils import assert_eq

__all__ = [
    "Aggregation",
    "DataFrame",
    "Index",
    "Scalar",
    "Series",
    "assert_eq",
    "compute",
    "concat",
    "extensions",
    "from_array",
    "from_arrow",
    "from_dask_array",
    "from_delayed",
    "from_dict",
    "from_map",
    "from_pandas",
    "get_dummies",
    "isna",
    "map_overlap",
    "map_partitions",
    "melt",
    "merge",
    "merge_asof",
    "persist",
    "pivot_table",
    "read_csv",
    "read_fwf",
    "read_json",
    "read_parquet",
    "read_sql",
    "read_sql_query",
    "read_sql_table",
    "read_table",
    "repartition",
    "to_csv",
    "to_datetime",
    "to_json",
    "to_numeric",
    "to_parquet",
    "to_sql",
    "to_timedelta",
    "utils",
]
