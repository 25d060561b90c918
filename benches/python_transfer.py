"""Times a million edges into the Python package and a million rules out: `python benches/python_transfer.py`.

It needs the package, pandas and pyarrow. With the path of an edge list, such as WN18RR's, it mines the rules from that.
"""

import random
import statistics
import sys
import time
import warnings
from collections.abc import Callable

import pandas as pd

import graphlode

ROW_COUNT = 1_000_000
REPETITIONS = 5


def print_median_time(name: str, run_case: Callable[[], object]) -> None:
    seconds = []
    for _ in range(REPETITIONS):
        start_time = time.perf_counter()
        result = run_case()
        seconds.append(time.perf_counter() - start_time)
        del result
    print(f"| {name} | {statistics.median(seconds):.2f} | {min(seconds):.2f} |", flush=True)


def create_edges(edge_count: int, node_count: int) -> pd.DataFrame:
    generator = random.Random(1)
    return pd.DataFrame({end: generator.choices(range(node_count), k=edge_count) for end in ["source", "target"]})


def mine_rules() -> graphlode.Run:
    """Returns a run with at least `ROW_COUNT` rules."""
    graph = graphlode.connect().import_graph(sys.argv[1] if sys.argv[1:] else create_edges(4000, 400))
    thresholds = {"min_support": 6, "min_support_from": {4: 520 if sys.argv[1:] else 100}, "min_confidence": 0}
    with warnings.catch_warnings(action="ignore", category=graphlode.GraphlodeWarning):
        return graph.mine("trees", max_nodes=4, no_significance=True, max_results=1_300_000, **thresholds)


def main() -> None:
    print("| Case | Median seconds | Least seconds |\n|---|--:|--:|")
    edges = create_edges(ROW_COUNT, ROW_COUNT // 10)
    print_median_time("1,000,000 edges between numbers, from pandas", lambda: graphlode.connect().import_graph(edges))
    named_edges = "customer " + edges.astype(str)
    print_median_time("The same between names", lambda: graphlode.connect().import_graph(named_edges))
    run = mine_rules()
    rule_count = len(run.rules(all=True))
    if rule_count < ROW_COUNT:
        sys.exit(f"the run has only {rule_count} rules")
    print_median_time(f"{rule_count:,} ranked rules, to pandas", lambda: run.rules(all=True).to_pandas())


if __name__ == "__main__":
    main()
