"""Each command has a method, which gives what the command line prints."""

import datetime
import json
import sqlite3
import subprocess
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, list_cli_rows, run_cli

import graphlode
from graphlode.options import METHOD_NAMES, build_flags, get_command, load_commands, translate_message

# These describe the command line itself.
SHELL_COMMANDS = {"completions", "man"}


def test_every_command_has_a_method():
    names = {command["name"] for command in load_commands()["commands"]}
    assert names - SHELL_COMMANDS == set(METHOD_NAMES)
    assert all(getattr(graphlode.Store, name).__doc__ for name in METHOD_NAMES.values())


def test_command_line_has_its_exit_statuses():
    assert run_cli("--version") == f"graphlode {graphlode.__version__}\n"
    run_cli("generate", "g.db", "shop")
    commands = ["show absent.db", "mine trees g.db --min-support 0.5", "mine trees g.db --max-results 1"]
    statuses = [subprocess.run([COMMAND, *it.split()], capture_output=True).returncode for it in commands]
    assert statuses == [1, 2, 3]


def test_help_comes_from_the_declarations():
    assert "max_results: Stop after" in graphlode.describe_options("mine", "trees")
    assert "[default: 10000000]" in graphlode.describe_options("mine", "trees")
    assert "no_model (bool)" in graphlode.describe_options("mine", "trees", closing=True)
    assert "'temporal'" in graphlode.Store.mine.__doc__
    assert "undirected (bool): Make every edge undirected" in graphlode.Store.import_graph.__doc__
    for command in get_command(["mine"])["commands"]:
        assert " --" not in graphlode.describe_options("mine", command["name"])


@pytest.mark.parametrize(
    ("miner", "options", "expected"),
    [
        ("trees", {"min_confidence": 1e-7, "threads": np.int64(2)}, "--min-confidence=0.0000001 --threads=2"),
        ("trees", {"no_rules": np.True_, "no_significance": False, "graph": None}, "--no-rules"),
        ("trees", {"min_support_from": {3: 5, 4: 9}}, "--min-support-from=3=5 --min-support-from=4=9"),
        ("trees", {"columns": {"source": "a", "target": "b"}}, "--columns=source=a,target=b"),
        ("trees", {"from_": Path("e.csv"), "graph": "--all"}, "--from=e.csv --graph=--all"),
        ("temporal", {"tick": datetime.timedelta(hours=1)}, "--tick=3600s"),
        ("temporal", {"until": datetime.date(2024, 3, 7)}, "--until=2024-03-07"),
    ],
)
def test_values_become_flags(miner, options, expected):
    assert build_flags(get_command(["mine", miner]), options) == expected.split()


def test_durations_and_dates_are_accepted(store):
    graph = store.generate("temporal")
    hour = datetime.timedelta(hours=1)
    run = graph.mine("temporal", focus="nurse", tick=hour, window=2 * hour, max_edges=2, time_limit=hour)
    expected = graph.mine("temporal", focus="nurse", tick="1h", window="2h", max_edges=2)
    assert run.rules()["consequent"] == expected.rules()["consequent"] != []


def test_inspection(store, shop_run):
    rule = shop_run.highlights[0]
    path = store.path
    assert store.info().to_dicts() == list_cli_rows("info", path)
    assert store.runs().to_dicts() == list_cli_rows("runs", path)
    assert store.count("a -> b") == int(run_cli("count", path, "a -> b")) > 0
    assert rule.matches().to_dicts() == list_cli_rows("matches", path, rule.id) != []
    assert rule.matches(exceptions=True).to_dicts() == list_cli_rows("matches", path, rule.id, "--exceptions")
    assert store.explain(rule.id).sentence == list_cli_rows("explain", path, rule.id)["sentence"] == rule.sentence
    assert store.explain(run=shop_run).to_dicts() == list_cli_rows("explain", path, "--run", shop_run.id)
    assert store.explain(script=True) == run_cli("explain", path, "--script")
    assert shop_run.predict(no_store=True).to_dicts() == list_cli_rows("predict", path, "--no-store") != []
    assert store.get_run().summary == shop_run.summary
    assert len(store.get_graph("shop").edges()) == store.info()["edges"][0]


def test_node_report(store, shop_run):
    report = store.show(node="c0", run=shop_run)
    assert report.summary == list_cli_rows("show", store.path, "--node=c0", "--run", shop_run.id)
    assert shop_run.highlights[0].sentence in repr(report)


def test_pattern_of_the_user(store, graph):
    pattern = store.explain("a -> b -> c -> a", distinct=True)
    assert pattern.id is None
    assert len(pattern.matches()) == len(store.query(pattern.sql)) == store.count(pattern, distinct=True) > 0
    with pytest.warns(graphlode.GraphlodeWarning, match="n1 is a variable") as caught:
        store.count("n1 -> b")
    assert caught[0].filename == __file__


def test_frequency_table(store, shop_run):
    template = store.query("SELECT max(template_id) AS id FROM lode_tree_templates")["id"][0]
    rows = store.table(template).to_dicts()
    assert rows == list_cli_rows("table", store.path, template) != []
    assert store.table(template, create="mine") is None
    assert len(store.query("SELECT * FROM mine")) == len(rows)


def test_split_score_shuffle_and_test(store, graph):
    training, held_out = store.split(graph=graph, held_out="20%")
    assert (training.name, held_out.name) == ("edges-train", "edges-test")
    run = training.mine("horn_rules", min_support=3, min_confidence=0.01)
    assert run.score(held_out=held_out).to_dicts() == list_cli_rows("score", store.path, "--held-out=edges-test") != []
    assert store.shuffle(graph=graph, seed=2).edge_count == graph.edge_count
    tests = run.test(permutations=3)
    assert tests.to_dicts() == list_cli_rows("test", store.path, "--permutations=3") != []
    assert "raise `permutations`" in " ".join(tests.notes)


def test_refresh_and_diff(store):
    def write_edges(ink_count):
        rows = [f"c{customer},{'printer' if customer < 100 else 'desk'}" for customer in range(300)]
        rows += [f"c{customer},ink" for customer in range(ink_count)]
        Path("edges.csv").write_text("\n".join(["source,target", *rows]))

    write_edges(30)
    graph = store.import_graph("edges.csv")
    first_run = graph.mine("trees", min_support=10, max_nodes=3)
    write_edges(95)
    with pytest.warns(graphlode.GraphlodeWarning, match=r"`store.refresh\(\)` imports it again"):
        store.drop(run=graph.mine("trees", max_nodes=2))
    new_runs = store.refresh()
    assert new_runs["previous_run_id"] == [first_run.id]
    comparison = first_run.diff(new_runs["run_id"][0])
    assert comparison.to_dicts() == list_cli_rows("diff", store.path) != []
    assert comparison.summary["differences"][0]["sentence"] in repr(comparison)
    assert len(store.diff(all=True)) > len(comparison)


@pytest.mark.filterwarnings("error")
def test_append_a_frame_and_refresh(store, tables):
    edges = tables["edges"]
    store.import_graph(edges[:150]).mine("trees", min_support=5, max_nodes=2)
    with pytest.raises(graphlode.DataError, match="cannot be read again"):
        store.refresh()
    graph = store.import_graph(edges[150:], append=True)
    assert (graph.name, graph.edge_count) == ("edges", len(edges.drop_duplicates()))
    assert store.refresh()["graph"] == ["edges"]
    store.import_graph({"link": edges}, graph="tables").mine("trees", max_nodes=2)


def test_export_and_drop(store, shop_run):
    with pytest.warns(graphlode.GraphlodeWarning, match="`all` includes them"):
        shop_run.export("rules.jsonl")
    assert [json.loads(line) for line in Path("rules.jsonl").read_text().splitlines()] == shop_run.rules().to_dicts()
    with pytest.raises(graphlode.FileError, match="pass `replace`"):
        shop_run.export("rules.jsonl")
    store.export("graph.txt", graph=True, format="graphml")
    assert "<graphml" in Path("graph.txt").read_text()
    store.drop(run=shop_run)
    assert len(store.runs()) == 0


def test_explore_of_data_frames_equals_that_of_their_files():
    import pandas as pd

    with graphlode.connect("shop.db") as store:
        store.generate("database")
    Path("tables").mkdir()
    with closing(sqlite3.connect("shop.db")) as connection:
        names = [name for (name,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        tables = {name: pd.read_sql(f"SELECT * FROM {name}", connection) for name in names}
    for name, table in tables.items():
        table.to_parquet(f"tables/{name}.parquet")
    expected = list_cli_rows("explore", "cli.db", "--from", "tables")

    exploration = graphlode.explore(tables)
    assert exploration.findings
    assert {**exploration.summary, "commands": 0} == {**expected, "commands": 0}
    assert exploration.exceptions().to_dicts() == list_cli_rows("exceptions", "cli.db") != []
    assert [run.id for run in exploration.runs] == [subject["run_id"] for subject in expected["subjects"]]

    page, _, calls = repr(exploration).partition("Go deeper\n")
    assert exploration.findings[0].sentence in page
    assert " --" not in page + calls
    for call in calls.splitlines():
        result = eval(call.strip(), {"store": exploration.store, "tables": tables})
        assert result is not None
        if isinstance(result, graphlode.Server):
            result.close()


def test_serve(store, shop_run):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    with store.serve(port=0) as server, opener.open(server.url) as response:
        assert "shop" in response.read().decode()
    with pytest.raises(urllib.error.URLError):
        opener.open(server.url)
    with pytest.raises(graphlode.StoreError, match="no such file"):
        graphlode.connect("absent.db").serve(port=0)


def test_query_only_reads(store, graph):
    assert list(store.query("SELECT ?, ?, ?, ?", [1, 0.5, "a", None])) == [(1, 0.5, "a", None)]
    for sql in ["DELETE FROM lode_graph", "SELECT 1; SELECT 2", "SELEC 1", "VACUUM INTO 'copy.db'"]:
        with pytest.raises(graphlode.UsageError):
            store.query(sql)
    assert len(store.info()) == 1


def test_verbose_logs(store, graph, caplog):
    graph.mine("trees", max_nodes=2, verbose=True)
    assert caplog.records
    caplog.clear()
    graph.mine("trees", max_nodes=2)
    assert not caplog.records


def test_translation_keeps_the_text_of_the_user():
    for text in ["'--all'", "'a --limit 5 b'", "'it''s --all'", "'O'Neil --all'", '"a --all"', "'`graphlode show`'"]:
        assert translate_message(f"no node {text}; it's --limit 5") == f"no node {text}; it's `limit=5`"
    assert translate_message("use --all\n  x --all\n    ^") == "use `all`\n  x --all\n    ^"
    assert translate_message("invalid value '--all' for '--limit <N>'") == "invalid value '--all' for `limit`"
    assert translate_message("argument '--all' cannot be used with '--replace'").count("`") == 4
