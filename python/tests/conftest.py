import json
import random
import subprocess
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

import graphlode

ROOT = Path(__file__).parents[2]
COMMAND = Path(sysconfig.get_path("scripts"), "graphlode")

# A search that does not end within a test.
ENDLESS_OPTIONS = {"min_support": 1, "max_nodes": 7, "max_constants": 4, "no_significance": True}


def run_cli(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def list_cli_rows(*arguments):
    return json.loads(run_cli(*arguments, "--format=json"))


def create_tables():
    """Timed and labelled edges between people and places that have items. Every miner can search them."""
    generator = random.Random(1)
    rows = [[generator.randrange(bound) for bound in (40, 40, 3, 12)] for _ in range(220)]
    edges = [(f"n{source}", f"n{target}", f"l{label}", time, time + 3) for source, target, label, time in rows]
    items = [(f"n{node}", f"i{item}") for node in range(40) for item in range(12) if generator.random() < 0.5]
    return {
        "edges": pd.DataFrame(edges, columns=["source", "target", "label", "start", "end"]),
        "nodes": pd.DataFrame({"node": [f"n{node}" for node in range(40)], "label": ["person", "place"] * 20}),
        "attributes": pd.DataFrame(items, columns=["node", "attribute"]),
    }


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store():
    with graphlode.connect() as store:
        yield store


@pytest.fixture
def tables():
    return create_tables()


@pytest.fixture
def graph(store, tables):
    return store.import_graph(tables["edges"], nodes=tables["nodes"], attributes=tables["attributes"])


@pytest.fixture
def shop_run(store):
    """Nine in ten customers who buy a printer buy ink."""
    purchases = [(f"c{index}", ["printer", "desk", "lamp"][index % 3]) for index in range(120)]
    purchases += [(f"c{index}", "ink") for index in range(0, 108, 3)]
    return store.import_graph(purchases, graph="shop").mine("trees", min_support=10)
