"""Result tables, representations and errors."""

import pickle
import re
from xml.etree import ElementTree

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import graphlode


def test_libraries_read_the_same_rows(shop_run):
    rules = shop_run.patterns(all=True)
    rows = list(rules)
    assert len(rows) == len(rules) > 0
    assert pa.table(rules).to_pylist() == rules.to_dicts()
    pa.table(rules).validate(full=True)
    assert rules.to_polars().rows() == rows
    assert duckdb.sql("SELECT * FROM rules").fetchall() == rows
    assert rules.to_pandas()["pattern"].tolist() == rules["pattern"]


def test_column_types_lose_nothing(store, graph):
    large = 2**62 + 1
    table = store.query(
        "SELECT ?1 AS key, 1 AS number, 1 AS mixed, ?1 AS wide, NULL AS empty UNION ALL SELECT NULL, 0.5, 'é', 0.5, NULL",
        [large],
    )
    assert list(table) == [(large, 1.0, "1", str(large), None), (None, 0.5, "é", "0.5", None)]
    assert table.to_pandas()["key"][0] == large


def test_empty_table_has_its_columns(shop_run):
    rules = shop_run.rules(contains="absent")
    frame = rules.to_pandas()
    assert list(frame.columns) == rules.to_polars().columns == rules.columns
    assert frame[frame.antecedent.str.contains("x") & (frame.lift > 1)].empty


def test_run_shows_its_summary_and_a_result_its_picture(shop_run):
    rule = shop_run.highlights[0]
    assert rule.sentence in repr(shop_run)
    assert "`store.show()`" in repr(shop_run)
    assert "`alpha=0.05`" in repr(shop_run)
    assert ElementTree.fromstring(rule._repr_svg_()).tag.endswith("svg")
    assert rule._repr_html_() is None


def test_names_stay_text(store):
    name = "<script>\x1b[31m --all </script>"
    graph = store.import_graph(pd.DataFrame({"source": list("abc"), "target": [name] * 3}))
    run = graph.mine("trees", min_support=2, max_nodes=2, no_significance=True)
    assert name in graph.edges()["target"]
    for value in [graph.edges(), run.patterns(), run]:
        assert "&lt;script&gt;" in value._repr_html_()
        assert "<script>" not in value._repr_html_()
        assert "\x1b" not in repr(value)
        assert " --all " in repr(value)


@pytest.mark.parametrize(
    ("call", "error_class", "message"),
    [
        (lambda store: store.mine("tree"), graphlode.UsageError, "choose from: trees"),
        (lambda store: store.mine("trees", min_suport=2), graphlode.UsageError, "did you mean `min_support`"),
        (lambda store: store.mine("trees", min_support=0.05), graphlode.UsageError, "for `min_support`.*5%"),
        (lambda store: store.mine("trees", min_support=True), graphlode.UsageError, "`min_support` takes a value"),
        (lambda store: store.mine("trees", no_rules="yes"), graphlode.UsageError, "`no_rules` must be True or"),
        (lambda store: store.mine("trees", threads=object()), graphlode.UsageError, "`threads` cannot be of type"),
        (lambda store: store.mine("trees", graph="a\0b"), graphlode.UsageError, "there is no graph"),
        (lambda store: store.mine("trees", undirected=True), graphlode.UsageError, "requires `from_` or `query`"),
        (lambda store: store.mine("trees", format="csv"), graphlode.UsageError, "`format` applies only to"),
        (lambda store: store.count("\ud800"), graphlode.UsageError, "not valid text"),
        (lambda store: store.diff(1), graphlode.UsageError, "`run_b`"),
        (lambda store: graphlode.connect().info(), graphlode.StoreError, "holds no graph yet"),
        (lambda store: store.show(ascending=True), graphlode.UsageError, "not provided: `sort`"),
        (lambda store: store.drop(), graphlode.UsageError, r"`run`.*`graph`.*`all`"),
        (lambda store: store.show(), graphlode.StoreError, r"start one with `store.mine\(\)`"),
        (lambda store: store.import_graph([("x", "y"), ("y", "z")]), graphlode.StoreError, "pass `replace`"),
        (lambda store: store.import_graph("absent.csv"), graphlode.FileError, "absent.csv"),
        (lambda store: store.import_graph(3), graphlode.UsageError, "not int"),
        (lambda store: store.import_graph({"source": [1]}), graphlode.UsageError, "'source' is a list"),
        (lambda store: store.import_graph(pd.DataFrame()), graphlode.DataError, "edges"),
        (lambda store: store.import_graph(pd.Series([1])), graphlode.DataError, "cannot read the Arrow stream"),
        (
            lambda store: store.import_graph(pd.DataFrame({"x": ["a", "b"], "y": ["b", "c"], "z": ["c", "a"]})),
            graphlode.DataError,
            'set `columns="source=',
        ),
        (
            lambda store: store.import_graph(directed=True, undirected=True),
            graphlode.UsageError,
            "`(un)?directed` cannot be used with `(un)?directed`",
        ),
        (
            lambda store: graphlode.connect().mine("trees", graph=store.get_graph("edges")),
            graphlode.UsageError,
            "of another store",
        ),
    ],
)
def test_errors_name_keyword_arguments(call, error_class, message, store, graph):
    with pytest.raises(error_class, match=message) as caught:
        call(store)
    assert isinstance(caught.value, graphlode.Error)
    assert not re.search("--[a-z]", str(caught.value))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
