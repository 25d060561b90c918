"""The levelwise algorithm of Goethals, Hoekx and Van den Bussche (KDD 2005), with the paper's SQL on DuckDB.

Usage: paper_baseline.py DATABASE

DATABASE holds one directed graph without labels, and one run of `mine trees`. This finds the frequent queries of that
run again, and fails unless their number and total support agree. It prints the seconds that DuckDB took, as JSON:
loading the edges and enumerating the templates are not timed, and nothing is stored.
"""

from __future__ import annotations

import json
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

import duckdb

VARIABLE, EXISTENTIAL, CONSTANT = "x", "_", "c"

Edges = tuple[tuple[int, int], ...]


@dataclass(frozen=True, order=True)
class Template:
    """A tree. The mark of a node is its kind; that of a constant may have a suffix, which is equal for equal constants."""

    marks: tuple[str, ...]
    edges: Edges

    def list_nodes(self, kind: str) -> list[int]:
        return [node for node, mark in enumerate(self.marks) if mark[0] == kind]

    def replace_marks(self, marks: dict[int, str]) -> Template:
        return Template(tuple(marks.get(node, mark) for node, mark in enumerate(self.marks)), self.edges)

    def bind_constants(self, values: Sequence[int]) -> Template:
        pairs = zip(self.list_nodes(CONSTANT), values, strict=True)
        return self.replace_marks({node: f"{CONSTANT}{value}" for node, value in pairs})


@cache
def canonicalize_template(template: Template) -> tuple[Template, tuple[int, ...]]:
    """Returns the least isomorphic template, and the index that each node has in it."""

    def renumber_nodes(indices: tuple[int, ...]) -> Template:
        marks = tuple(template.marks[indices.index(index)] for index in range(len(indices)))
        return Template(marks, tuple(sorted((indices[source], indices[target]) for source, target in template.edges)))

    return min((renumber_nodes(indices), indices) for indices in permutations(range(len(template.marks))))


@cache
def is_core(query: Template) -> bool:
    """Whether every homomorphism of `query` into itself that fixes its variables and constants is onto."""
    nodes = range(len(query.marks))

    def list_images(node: int) -> Sequence[int]:
        if query.marks[node] == EXISTENTIAL:
            return nodes
        if query.marks[node] == VARIABLE:
            return [node]
        return [other for other in nodes if query.marks[other] == query.marks[node]]

    return not any(
        len(set(image)) < len(image)
        and all((image[source], image[target]) in query.edges for source, target in query.edges)
        for image in product(*map(list_images, nodes))
    )


def is_padded(template: Template) -> bool:
    """Whether a branch at a constant has no variable."""

    def iter_neighbours(node: int) -> Iterator[int]:
        return (sum(edge) - node for edge in template.edges if node in edge)

    def has_variable(node: int, parent: int) -> bool:
        children = (child for child in iter_neighbours(node) if child != parent)
        return template.marks[node] == VARIABLE or any(has_variable(child, node) for child in children)

    constants = template.list_nodes(CONSTANT)
    return not all(has_variable(child, node) for node in constants for child in iter_neighbours(node))


def list_templates(node_count: int, max_constants: int, has_any_direction: bool) -> list[Template]:
    """Returns the templates that the search may visit, each after its parents."""
    choices = [
        [(other, node) for other in range(node)] + [(node, other) for other in range(node) if has_any_direction]
        for node in range(1, node_count)
    ]
    trees = {canonicalize_template(Template((VARIABLE,) * node_count, edges))[0].edges for edges in product(*choices)}
    templates = {
        canonicalize_template(Template(marks, edges))[0]
        for edges in trees
        for marks in product([VARIABLE, EXISTENTIAL, CONSTANT], repeat=node_count)
        if VARIABLE in marks and marks.count(CONSTANT) <= max_constants
    }
    useful = (t for t in templates if not is_padded(t) and is_core(t.bind_constants(t.list_nodes(CONSTANT))))
    return sorted(useful, key=lambda template: (-template.marks.count(VARIABLE), template))


def format_candidate_joins(template: Template, tables: dict[Template, str]) -> str | None:
    """Returns the joins with the frequency tables of the parents, or None if one of them is empty."""
    joins = ""
    for node in template.list_nodes(EXISTENTIAL) + template.list_nodes(CONSTANT):
        parent, indices = canonicalize_template(template.replace_marks({node: VARIABLE}))
        if parent not in tables:
            return None
        shared = [other for other in template.list_nodes(CONSTANT) if other != node]
        if shared:
            condition = " AND ".join(f"p{node}.v{indices[other]} = answer.v{other}" for other in shared)
            joins += f" JOIN {tables[parent]} p{node} ON {condition}"
    return joins


def format_frequency_query(template: Template, candidate_joins: str, min_support: int) -> str:
    """One copy of the edge table for each edge, DISTINCT for the answers, and GROUP BY for the constants."""
    columns: dict[int, list[str]] = {node: [] for node in range(len(template.marks))}
    for index, (source, target) in enumerate(template.edges):
        columns[source].append(f"e{index}.source")
        columns[target].append(f"e{index}.target")
    kept = ", ".join(f"{columns[node][0]} AS v{node}" for node in columns if template.marks[node] != EXISTENTIAL)
    edge_tables = ", ".join(f"edge e{index}" for index in range(len(template.edges)))
    condition = " AND ".join(f"{first} = {other}" for first, *others in columns.values() for other in others) or "true"
    keys = "".join(f"answer.v{node}, " for node in template.list_nodes(CONSTANT))
    return (
        f"SELECT {keys}count(*) AS support FROM (SELECT DISTINCT {kept} FROM {edge_tables} WHERE {condition}) answer"
        f"{candidate_joins} GROUP BY ({keys.rstrip(', ')}) HAVING count(*) >= {min_support}"
    )


@cache
def is_reported(template: Template, ranks: tuple[int, ...]) -> bool:
    """Whether constants with these ranks give a core, and come first among their isomorphic arrangements."""
    query = template.bind_constants(ranks)
    form = canonicalize_template(query)[0]
    arrangements = (r for r in permutations(ranks) if canonicalize_template(template.bind_constants(r))[0] == form)
    return is_core(query) and ranks == min(arrangements)


def main() -> None:
    store = sqlite3.connect(sys.argv[1])
    options = json.loads(store.execute("SELECT options FROM lode_runs").fetchone()[0])
    ids: dict[str, int] = {}
    names = store.execute("SELECT DISTINCT source, target FROM lode_edges")
    edges = [[ids.setdefault(name, len(ids)) for name in edge] for edge in names]
    engine = duckdb.connect()
    engine.execute("SET enable_progress_bar = false")
    engine.execute(
        "CREATE TABLE edge AS SELECT e[1] AS source, e[2] AS target FROM unnest(?::JSON::INTEGER[][]) t (e)",
        [json.dumps(edges)],
    )

    tables: dict[Template, str] = {}
    seconds, supports = 0.0, []
    for node_count in range(2, options["max_nodes"] + 1):
        templates = list_templates(node_count, options["max_constants"], options["directions"] == "any")
        for index, template in enumerate(templates):
            candidate_joins = format_candidate_joins(template, tables)
            if candidate_joins is None:
                continue
            name, start_time = f"f{node_count}_{index}", time.perf_counter()
            engine.execute(
                f"CREATE TABLE {name} AS {format_frequency_query(template, candidate_joins, options['min_support'])}"
            )
            seconds += time.perf_counter() - start_time
            for *constants, support in engine.execute(f"FROM {name}").fetchall():
                tables[template] = name
                if is_reported(template, tuple(map(sorted(constants).index, constants))):
                    supports.append(support)

    expected = store.execute("SELECT count(*), sum(support) FROM lode_patterns").fetchone()
    if (len(supports), sum(supports)) != expected:
        sys.exit(f"the count and total support of the queries are {len(supports), sum(supports)}; expected {expected}")
    print(json.dumps({"seconds": seconds, "queries": len(supports)}))


if __name__ == "__main__":
    main()
