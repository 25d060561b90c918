"""Data frames and graphs as inputs of an import. No library is imported here unless the caller's object is from it."""

from __future__ import annotations

import datetime
import decimal
import json
import math
import numbers
import os
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from ._native import read_arrow_stream
from .errors import DataError, UsageError

# The parent of the paths that stand for inputs in memory.
MEMORY_ROOT = "<memory>"

# The keys that the node-link format uses itself.
NODE_KEYS = frozenset(["id"])
EDGE_KEYS = frozenset(["source", "target", "key", "directed", "undirected"])

# The inputs whose index can name nodes, and the names of a column that does so.
NODE_INPUTS = frozenset(["nodes", "attributes", "similar"])
KEY_COLUMN_PATTERN = re.compile(r"node|vertex|name|key|(id|_no)$", re.IGNORECASE)


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = ..., /) -> object: ...  # noqa: ANN401


class NetworkxGraph(Protocol):
    def is_multigraph(self) -> bool: ...


class IgraphGraph(Protocol):
    def vcount(self) -> int: ...


Source: TypeAlias = (
    str | os.PathLike[str] | ArrowStream | NetworkxGraph | IgraphGraph | Mapping[str, ArrowStream] | list[Any]
)

# The header, the cells and the ignored columns of a table, or the contents of a file.
TableParts: TypeAlias = tuple[list[str], bytes, list[str]]
Input: TypeAlias = TableParts | bytes


def is_instance(value: object, module_name: str, class_name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def is_table(value: object) -> bool:
    return (
        hasattr(value, "__arrow_c_stream__")
        or is_instance(value, "pandas", "DataFrame")
        or is_instance(value, "polars", "LazyFrame")
    )


def is_graph(value: object) -> bool:
    return is_instance(value, "networkx", "Graph") or is_instance(value, "igraph", "Graph")


def add_source(inputs: dict[str, Input], name: str, source: object) -> str:
    """Returns the path of `source`. If it is in memory, adds it to `inputs` under a path that ends in `name`."""
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, Mapping):
        return add_tables(inputs, source)
    if is_instance(source, "pandas", "DataFrame") and name == "nodes":
        require_node_key(source)
    if is_table(source):
        contents: Input = convert_table(name, source if name in NODE_INPUTS else drop_row_numbers(source))
    elif is_graph(source):
        contents = convert_networkx(source) if is_instance(source, "networkx", "Graph") else convert_igraph(source)
    elif isinstance(source, list):
        contents = encode_json(source)
    else:
        raise UsageError(
            f"the {name} must be a path, a data frame or another Arrow stream, a dict of those, a networkx or igraph "
            f"graph, or a list of rows, not {type(source).__name__}"
        )
    inputs[f"{MEMORY_ROOT}/{name}"] = contents
    return f"{MEMORY_ROOT}/{name}"


def add_tables(inputs: dict[str, Input], tables: Mapping[object, object]) -> str:
    if not tables:
        raise UsageError("the dict of tables is empty")
    for name, table in tables.items():
        if not isinstance(name, str) or not name.strip("./ ") or not is_table(table):
            raise UsageError(f"a dict of tables maps names to data frames, but {name!r} is a {type(table).__name__}")
        inputs[f"{MEMORY_ROOT}/tables/{name}"] = convert_table(name, drop_row_numbers(table))
    return f"{MEMORY_ROOT}/tables"


def drop_row_numbers(table: Any) -> Any:  # noqa: ANN401
    """Drops the unnamed integers that filtering or sorting leaves as an index, except those of a matrix."""
    if not is_instance(table, "pandas", "DataFrame") or table.index.name is not None:
        return table
    is_square = len(table) == len(table.columns) and set(table.index) == set(table.columns)
    if table.index.dtype.kind not in "iu" or is_square or table.head(1000).isin([0, 1]).all(axis=None):
        return table
    return table.reset_index(drop=True)


def require_node_key(frame: Any) -> None:  # noqa: ANN401
    """Rejects a node table whose first column would be its key, although that is a measurement."""
    if not is_instance(frame.index, "pandas", "RangeIndex") or frame.index.name is not None or frame.shape[1] < 2:
        return
    first_column = frame.iloc[:, 0]
    has_key_column = any(KEY_COLUMN_PATTERN.search(str(name)) for name in frame.columns)
    if not has_key_column and first_column.dtype.kind in "iuf" and not first_column.is_unique:
        raise UsageError(
            f"the first column of `nodes`, {frame.columns[0]!r}, has repeated numbers, so it is unclear what identifies "
            "a node; pass nodes.rename_axis('node') for the index, or nodes.set_index(COLUMN)"
        )


def convert_table(name: str, table: Any) -> TableParts:  # noqa: ANN401
    if is_instance(table, "pandas", "DataFrame"):
        table = normalize_frame(table)
        try:
            capsule = table.__arrow_c_stream__()
        except (ImportError, AttributeError, TypeError, ValueError, OverflowError, NotImplementedError):
            # pandas needs pyarrow for this, and one type for each column.
            return convert_frame_by_cell(table)
    else:
        capsule = (table.collect() if is_instance(table, "polars", "LazyFrame") else table).__arrow_c_stream__()
    try:
        return read_arrow_stream(capsule)
    except ValueError as error:
        raise DataError(f"{name}: {error}") from None


def normalize_frame(frame: Any) -> Any:  # noqa: ANN401
    """Makes the index the first columns, as a Parquet file has it, and writes periods and intervals as text."""
    pandas = sys.modules["pandas"]
    names = [name or f"__index_level_{level}__" for level, name in enumerate(frame.index.names)]
    is_row_number = isinstance(frame.index, pandas.RangeIndex) and frame.index.name is None
    # A column of labels alone can only be meant for the nodes in the index.
    is_row_number = is_row_number and list(frame.columns) != ["label"]
    is_dropped = is_row_number or all(name in frame.columns for name in names)
    frame = frame.reset_index(drop=is_dropped, names=names, allow_duplicates=True)
    frame.columns = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    for index, dtype in enumerate(frame.dtypes):
        value_dtype = dtype.categories.dtype if isinstance(dtype, pandas.CategoricalDtype) else dtype
        if isinstance(value_dtype, pandas.PeriodDtype | pandas.IntervalDtype):
            frame.isetitem(index, frame.iloc[:, index].astype(object).map(str, na_action="ignore"))
    return frame


def convert_frame_by_cell(frame: Any) -> TableParts:  # noqa: ANN401
    is_duration = [dtype.kind == "m" for dtype in frame.dtypes]
    ignored_columns = list(frame.columns[is_duration])
    frame = frame.loc[:, [not is_ignored for is_ignored in is_duration]]
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind == "f" and dtype.itemsize < 8:
            # Widening 0.1 directly would give 0.10000000149.
            frame.isetitem(index, frame.iloc[:, index].astype(str).astype(float))
    frame = frame.astype(object)
    values = frame.where(frame.notna(), None).to_numpy().ravel()
    cells = "".join([format_cell(value) + "\0" for value in values])
    return list(frame.columns), cells.encode(errors="replace"), ignored_columns


def format_cell(value: object) -> str:
    """Spells a Python value as the extension module spells the same Arrow value."""
    match to_json_value(value):
        case None:
            return ""
        case str(text):
            return text.encode().hex() if "\0" in text else text
        case list(items):
            cells = (f"'{cell}'" if '"' in cell else f'"{cell}"' for cell in map(format_cell, items) if cell)
            return f"[{', '.join(cells)}]"
        case float(number):
            return format(decimal.Decimal(repr(number)), "f")
        case other:
            return json.dumps(other, ensure_ascii=False)


def to_json_value(value: Any) -> Any:  # noqa: ANN401
    """NaN is a missing value, 7.0 is 7, and a time with a zone is in UTC."""
    if value is None or type(value) in (str, int, bool):
        return value
    if is_instance(value, "numpy", "datetime64"):
        return None if str(value) == "NaT" else str(value)
    if is_instance(value, "numpy", "generic") or is_instance(value, "numpy", "ndarray"):
        value = value.tolist()
    match value:
        case bool() | int():
            return value
        case decimal.Decimal() if value.is_finite():
            return format(value.normalize(decimal.Context(prec=decimal.MAX_PREC)), "f")
        case numbers.Real() | decimal.Decimal():
            number = float(value)
            if not math.isfinite(number):
                return None if math.isnan(number) else str(number)
            return int(number) if number.is_integer() else number
        case _ if is_instance(value, "pandas.api.typing", "NAType") or is_instance(
            value, "pandas.api.typing", "NaTType"
        ):
            return None
        case datetime.datetime():
            text = (value.astimezone(datetime.UTC).replace(tzinfo=None) if value.tzinfo else value).isoformat()
            return text.rstrip("0") if "." in text else text
        case datetime.date():
            return value.isoformat()
        case bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return value.hex()
        case Mapping():
            return {str(key): to_json_value(item) for key, item in value.items()}
        case set() | frozenset():
            return sorted(map(to_json_value, value), key=str)
        case list() | tuple():
            return [to_json_value(item) for item in value]
    return str(value)


def encode_json(value: object) -> bytes:
    return json.dumps(to_json_value(value)).encode()


def format_node(node: object) -> str:
    """A tuple, such as a coordinate of a grid, is one name."""
    return str(node) if isinstance(node, tuple | frozenset) else format_cell(node)


def encode_node_link(
    nodes: Iterable[tuple[str, Mapping[Any, Any]]],
    edges: Iterable[tuple[str, str, Mapping[Any, Any]]],
    *,
    is_directed: bool,
    is_multigraph: bool,
) -> bytes:
    """The edges of a multigraph get keys, so that parallel edges are not dropped as repeats."""

    def rename(attributes: Mapping[Any, Any], reserved_keys: frozenset[str]) -> dict[str, Any]:
        return {f"{key}_" if str(key).lower() in reserved_keys else key: value for key, value in attributes.items()}

    node_objects = [{"id": node, **rename(attributes, NODE_KEYS)} for node, attributes in nodes]
    edge_objects = [
        {"source": source, "target": target, **({"key": index} if is_multigraph else {}), **rename(values, EDGE_KEYS)}
        for index, (source, target, values) in enumerate(edges)
    ]
    return encode_json({"directed": is_directed, "nodes": node_objects, "edges": edge_objects})


def convert_networkx(graph: Any) -> bytes:  # noqa: ANN401
    """In a multigraph, a key that is a string is the label of an edge that has none."""
    names, edges = {node: format_node(node) for node in graph}, graph.edges(data=True)
    if graph.is_multigraph():
        edges = (
            (source, target, {"label": key, **attributes} if isinstance(key, str) else attributes)
            for source, target, key, attributes in graph.edges(keys=True, data=True)
        )
    return encode_node_link(
        ((names[node], attributes) for node, attributes in graph.nodes(data=True)),
        ((names[source], names[target], attributes) for source, target, attributes in edges),
        is_directed=graph.is_directed(),
        is_multigraph=graph.is_multigraph(),
    )


def convert_igraph(graph: Any) -> bytes:  # noqa: ANN401
    """A vertex is identified by its `name` if all names are distinct, and otherwise by its index."""
    names = [format_node(name) for name in graph.vs["name"]] if "name" in graph.vs.attributes() else []
    if len(set(names) - {""}) < graph.vcount():
        names = [str(index) for index in range(graph.vcount())]
    return encode_node_link(
        ((names[vertex.index], vertex.attributes()) for vertex in graph.vs),
        ((names[edge.source], names[edge.target], edge.attributes()) for edge in graph.es),
        is_directed=graph.is_directed(),
        is_multigraph=graph.has_multiple(),
    )
