"""Rows from data frames through the package equal those from CSV files through the command line."""

import pytest
from conftest import list_cli_rows, run_cli

from graphlode.options import get_command

# The keyword arguments of each miner, and the same as flags.
MINER_CASES = {
    "trees": ({"min_support": 6, "max_nodes": 3}, "--min-support 6 --max-nodes 3"),
    "horn_rules": ({"min_support": 3, "min_confidence": 0.01}, "--min-support 3 --min-confidence 0.01"),
    "closed": ({"min_support": "15%"}, "--min-support 15%"),
    "dynamic": (
        {"tick": 1, "min_support": 3, "max_edges": 2, "min_confidence": 0},
        "--tick 1 --min-support 3 --max-edges 2 --min-confidence 0",
    ),
    "approx": ({"all": True, "min_support": 2, "max_nodes": 2}, "--all --min-support 2 --max-nodes 2"),
    "temporal": (
        {"focus": "person", "tick": 1, "min_support": 10, "max_edges": 2, "min_confidence": 0},
        "--focus person --tick 1 --min-support 10 --max-edges 2 --min-confidence 0",
    ),
    "subgraphs": ({"min_support": 5, "max_edges": 2}, "--min-support 5 --max-edges 2"),
}


def test_every_miner_has_a_case():
    assert set(MINER_CASES) == {command["name"] for command in get_command(["mine"])["commands"]}


@pytest.mark.parametrize("miner", MINER_CASES)
def test_rows_equal_those_of_the_command_line(miner, tables, graph):
    options, flags = MINER_CASES[miner]
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    run_cli("import", "cli.db", "edges.csv", "--nodes=nodes.csv", "--attributes=attributes.csv")
    summary = list_cli_rows("mine", miner, "cli.db", *flags.split())
    run = graph.mine(miner, **options)

    assert len(run.patterns(all=True)) + len(run.rules(all=True)) > 20
    assert {**run.summary, "seconds": 0, "notes": 0} == {**summary, "seconds": 0, "notes": 0}
    for kind in ["patterns", "rules", "anomalies"]:
        list_results = getattr(run, kind)
        assert list_results(all=True).to_dicts() == list_cli_rows("show", "cli.db", f"--{kind}", "--all")
        assert list_results().to_dicts() == list_cli_rows("show", "cli.db", f"--{kind}")


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"sort": "lift"}, "--sort lift"),
        ({"sort": "adjusted_p_value", "ascending": True}, "--sort adjusted_p_value --ascending"),
        ({"sort": "consequent"}, "--sort consequent"),
        ({"contains": ["l1", "x1"], "min_confidence": 0.4}, "--contains l1 --contains x1 --min-confidence 0.4"),
        ({"limit": 7}, "--limit 7"),
    ],
)
def test_listing_options(options, flags, store, graph):
    rows = graph.mine("trees", min_support=4, max_nodes=3, min_confidence=0.3).rules(all=True, **options).to_dicts()
    assert len(rows) > 1
    assert rows == list_cli_rows("show", store.path, "--rules", "--all", *flags.split())


@pytest.mark.filterwarnings("ignore:Stopped early")
def test_listing_of_several_partitions(store, graph):
    run = graph.mine("trees", min_support=2, max_nodes=4, min_confidence=0, max_results=70_000, no_significance=True)
    for kind in ["patterns", "rules"]:
        assert getattr(run, kind)(all=True).to_dicts() == list_cli_rows("show", store.path, f"--{kind}", "--all")
    assert run.summary["patterns"] + run.summary["rules"] == 70_000


def test_rules_of_a_later_run_name_the_patterns_of_the_first(store, graph):
    patterns = graph.mine("trees", min_support=6, max_nodes=3, no_rules=True)
    run = store.mine_rules(run=patterns, min_confidence=0.3)
    rows = run.rules(all=True).to_dicts()
    assert rows
    assert rows == list_cli_rows("show", store.path, "--run", run.id, "--rules", "--all")


def test_selector_brings_the_options_of_its_miner(graph):
    assert graph.mine("trees", closing=True, no_model=True, min_support=3).summary["miner"] == "horn_rules"
