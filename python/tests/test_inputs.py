"""Each kind of input gives the graph that the same data gives as a file."""

import datetime
import decimal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import duckdb
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import graphlode
from graphlode.inputs import convert_frame_by_cell, convert_table, normalize_frame


def import_contents(source, **options):
    with graphlode.connect() as store:
        store.import_graph(source, graph="g", **options)
        views = ["lode_nodes", "lode_edges", "lode_attributes", "lode_edge_properties"]
        return [sorted(store.query(f"SELECT * FROM {view}"), key=repr) for view in views]


def list_pairs(graph):
    return sorted((row["source"], row["target"]) for row in graph.edges().to_dicts())


def to_chunked_table(frame):
    table = pa.table(frame)
    return pa.concat_tables([table.slice(0, 7), table.slice(7, 0), table.slice(7)])


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda frame: frame, id="pandas"),
        pytest.param(lambda frame: frame.astype("category"), id="categorical"),
        pytest.param(lambda frame: frame.sample(frac=1, random_state=1), id="shuffled index"),
        pytest.param(lambda frame: frame.set_index(frame.columns[0]), id="named index"),
        pytest.param(pl.from_pandas, id="polars"),
        pytest.param(to_chunked_table, id="pyarrow"),
        pytest.param(lambda frame: pa.table(frame).to_reader(5), id="reader"),
        pytest.param(lambda frame: duckdb.connect().from_df(frame), id="duckdb"),
        pytest.param(lambda frame: frame.to_dict("records"), id="records"),
    ],
)
def test_tables_equal_their_csv_files(convert, tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    expected = import_contents("edges.csv", nodes=Path("nodes.csv"), attributes="attributes.csv")
    edges, nodes, attributes = map(convert, tables.values())
    assert import_contents(edges, nodes=nodes, attributes=attributes) == expected


TIME = datetime.datetime(2024, 3, 7, 12, 30, 1, 250_000)
ZONED_TIME = TIME.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2)))


@pytest.mark.parametrize(
    "array",
    [
        pa.array([-3, None], pa.int8()),
        pa.array([2**64 - 1, None], pa.uint64()),
        pa.array([7.0, float("nan")]),
        pa.array([0.1, None], pa.float32()),
        pa.array([True, False]),
        pa.array([decimal.Decimal("1.50"), decimal.Decimal("100.00")]),
        pa.array(["007", 'é,"\n\\N'], pa.large_string()),
        pa.array(["=1+1", "a\0b"], pa.string_view()),
        pa.array([b"ab", b"\xff\x00"]),
        pa.array([uuid.UUID(int=5).bytes, None], pa.uuid()),
        pa.array(["a", None]).dictionary_encode(),
        pa.array([TIME.date(), datetime.date(1900, 1, 1)]),
        pa.array([TIME, None], pa.timestamp("ns")),
        pa.array([ZONED_TIME, None], pa.timestamp("ms", "+02:00")),
        pa.array([TIME.time(), None]),
        pa.array([None, None]),
        pa.array([{"a": 1}, None]),
    ],
    ids=lambda array: str(array.type),
)
def test_types_are_spelled_as_in_parquet(array):
    nodes = pa.table({"node": ["a", "b"], "value": array})
    pq.write_table(nodes, "nodes.parquet")
    edges = pa.table({"source": ["a"], "target": ["b"]})
    assert import_contents(edges, nodes=nodes) == import_contents(edges, nodes="nodes.parquet")


def test_frames_without_pyarrow_have_the_same_cells():
    frame = pd.DataFrame(
        {
            "integer": pd.array([1, None], "Int64"),
            "float": [7.0, np.nan],
            "fraction": [0.25, -1e-7],
            "single": np.array([0.1, 3], np.float32),
            "flag": [True, False],
            "text": ["é", None],
            "decimal": [decimal.Decimal("1.50"), decimal.Decimal("100.00")],
            "time": [TIME, pd.NaT],
            "zoned": [ZONED_TIME, ZONED_TIME],
            "date": [TIME.date(), None],
            "duration": pd.to_timedelta([1, 2], unit="s"),
            "items": [["a", "b"], []],
            "bin": pd.cut([1, 9], [0, 5, 10]),
            "month": pd.period_range("2024-01", periods=2, freq="M"),
        }
    )
    header, cells, ignored_columns = convert_table("frame", frame)
    assert convert_frame_by_cell(normalize_frame(frame)) == (header, cells, ignored_columns)
    assert ignored_columns == ["duration"]
    assert b"\0(0, 5]\x002024-01\0" in cells


def test_column_of_mixed_types(store):
    edges = pd.DataFrame({"source": [1, "a", 2.0], "target": ["007", 7, 1]})
    assert list_pairs(store.import_graph(edges)) == [("1", "007"), ("2", "1"), ("a", "7")]


def test_frame_without_column_names(store):
    assert list_pairs(store.import_graph(pd.DataFrame([("a", "b"), ("b", "c")]))) == [("a", "b"), ("b", "c")]


def test_list_of_pairs(store):
    assert list_pairs(store.import_graph([("a", "b"), ("b", "c")])) == [("a", "b"), ("b", "c")]


def test_list_column_gives_an_edge_for_each_item(store):
    edges = pl.DataFrame({"source": ["a", "b"], "target": [["b", "c, d"], ['12" \\']]}).lazy()
    assert list_pairs(store.import_graph(edges)) == [("a", "b"), ("a", "c, d"), ("b", '12" \\')]


def test_list_column_of_items(store):
    store.import_graph(pd.DataFrame({"order": [1, 2], "items": [["tea", "jam, red"], ["baker's"]]}))
    assert sorted(store.query("SELECT node, attribute FROM lode_attributes")) == [
        ("1", "jam, red"),
        ("1", "tea"),
        ("2", "baker's"),
    ]


def test_adjacency_matrix_and_baskets(store):
    matrix = nx.to_pandas_adjacency(nx.DiGraph([("a", "b"), ("b", "c")]))
    assert list_pairs(store.import_graph(matrix)) == [("a", "b"), ("b", "c")]
    one_hot = pd.DataFrame({"tea": [True, False, True, True], "jam": [True, True, False, False], "ham": [False] * 4})
    graph = store.import_graph(one_hot, graph="baskets", input_format="baskets")
    assert graph.node_count == 4
    assert len(store.query("SELECT * FROM lode_attributes WHERE attribute = 'tea'")) == 3


@pytest.mark.parametrize(
    "nodes",
    [
        pd.DataFrame({"label": ["x", "y"]}),
        pd.DataFrame({"label": ["y", "x"]}, index=["1", "0"]),
        pd.DataFrame({"customer": [1, 0], "label": ["y", "x"]}),
    ],
)
def test_key_of_a_node_table(nodes, store):
    graph = store.import_graph(pd.DataFrame({"source": [0], "target": [1]}), nodes=nodes)
    assert sorted(zip(graph.nodes()["node"], graph.nodes()["label"], strict=True)) == [("0", "x"), ("1", "y")]


def test_networkx_equals_its_graphml():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from([("a", {"label": "x", "age": 3}), ("b", {"label": "y"}), "isolated"])
    graph.add_edges_from([("a", "b", {"label": "r", "weight": 0.5}), ("b", "a", {"label": "s", "weight": 2.5})])
    nx.write_graphml(graph, "g.graphml")
    assert import_contents(graph) == import_contents("g.graphml")


def test_networkx_keeps_unusual_nodes_and_attributes(store):
    graph = nx.MultiGraph()
    graph.add_node((0, 1), id=np.int64(9))
    graph.add_edges_from([((0, 1), 7, {"source": "survey", "time": TIME})] * 2)
    stored = store.import_graph(graph)
    assert list_pairs(stored) == [("(0, 1)", "7")] * 2
    assert stored.edges()["directed"] == [0, 0]
    assert stored.edges()["time"][0] == TIME.replace(tzinfo=datetime.UTC).timestamp()
    assert store.query("SELECT attribute FROM lode_attributes")["attribute"] == ["id_=9"]
    with pytest.raises(graphlode.DataError, match="'1'"):
        store.import_graph(nx.Graph([(1, "1")]), graph="collision")


def test_igraph_equals_networkx():
    graph = nx.karate_club_graph()
    converted = igraph.Graph.from_networkx(graph)
    del converted.vs["_nx_name"]
    assert import_contents(converted) == import_contents(graph)
    named = igraph.Graph.TupleList([("a", "b"), ("b", "c")], directed=True)
    assert import_contents(named) == import_contents(nx.DiGraph([("a", "b"), ("b", "c")]))


def test_queries_on_the_store_and_on_data_frames():
    with closing(sqlite3.connect("own.db")) as connection, connection:
        connection.executescript("CREATE TABLE follows (source, target); INSERT INTO follows VALUES ('a', 'b')")
    store = graphlode.connect("own.db")
    assert list_pairs(store.import_graph(query="SELECT * FROM follows")) == [("a", "b")]
    frames = {"likes": pd.DataFrame({"source": ["c", "d"], "target": ["e", "f"], "stars": [1, 5]})}
    graph = store.import_graph(frames, query="SELECT source, target FROM likes WHERE stars > 3", graph="liked")
    assert list_pairs(graph) == [("d", "f")]


def test_mine_imports_a_frame(store, tables):
    run = store.mine("trees", from_=tables["edges"], nodes=tables["nodes"], max_nodes=2)
    assert set(store.get_graph(run.summary["graph"]).nodes()["label"]) == {"person", "place"}


def test_dry_run_writes_nothing(tables):
    assert "Would import graph 'edges'" in graphlode.connect("g.db").import_graph(tables["edges"], dry_run=True)
    assert not list(Path().iterdir())


def test_result_table_is_an_input(store, graph):
    assert store.import_graph(graph.edges(), graph="copy").edge_count == graph.edge_count


def test_no_library_is_required():
    script = """
import sys
sys.modules.update(dict.fromkeys(["pyarrow", "polars", "duckdb", "networkx", "igraph"]))
import graphlode
store = graphlode.connect()
assert len(store.import_graph([("a", "b"), ("c", "b")]).mine("trees", min_support=2).patterns(all=True)) > 0
assert "pandas" not in sys.modules and "numpy" not in sys.modules
import pandas
graph = store.import_graph(pandas.DataFrame({"source": [1, 2], "target": [2, 3]}), graph="frame")
assert graph.edges().to_pandas().target.tolist() == ["2", "3"]
assert store.query("SELECT 1 AS a UNION ALL SELECT NULL").to_pandas().a.dtype == "Int64"
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_index_of_a_filtered_frame_is_no_column(store):
    edges = pd.DataFrame({"u": list("abcd"), "v": list("bcda")}).iloc[[3, 1, 0]]
    graph = store.import_graph(edges, columns=["target", "source"])
    assert list_pairs(graph) == [("a", "d"), ("b", "a"), ("c", "b")]


def test_measurement_is_not_the_key_of_a_node_table(store):
    edges, nodes = pd.DataFrame({"source": [0, 1], "target": [1, 2]}), pd.DataFrame({"age": [2, 2, 0], "city": "Ely"})
    with pytest.raises(graphlode.UsageError, match="'age'"):
        store.import_graph(edges, nodes=nodes)
    store.import_graph(edges, nodes=nodes.rename_axis("node"))
    assert store.query("SELECT value FROM lode_attributes WHERE field = 'age' ORDER BY node")["value"] == [2, 2, 0]


def test_keys_of_a_multigraph_are_labels(store):
    store.import_graph(nx.MultiDiGraph([("a", "b", "knows", {}), ("a", "b", "likes", {})]))
    assert sorted(store.query("SELECT label FROM lode_edges")["label"]) == ["knows", "likes"]


def test_parameters_keep_their_types(store, graph):
    run = store.mine("trees", graph=graph, min_support=30.0)
    assert list(store.query("SELECT ? / 2, ?, ?", [7.0, run, graph])) == [(3.5, run.id, graph.name)]
    for parameters in [{"run": 1}, "1", [b"1"]]:
        with pytest.raises(graphlode.UsageError, match="parameters"):
            store.query("SELECT ?", parameters)
