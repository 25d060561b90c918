"""Recomputes the filtered MRR of a prediction model from the split's files, and compares it with `graphlode score`.

Usage: python3 benches/check_mrr.py TRAIN VALID TEST

Each file has a source, a label and a target on each line, separated by tabs. The script runs `graphlode predict` once
for each question, so use a small split.
"""

import csv
import functools
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def run_graphlode(command: str, *arguments: str) -> list[str]:
    output = subprocess.run(["graphlode", command, database, *arguments], capture_output=True, text=True, check=True)
    return output.stdout.splitlines()


@functools.cache
def get_scores(node: str, label: str, ranks_target: bool) -> dict[str, float]:
    given, ranked = ("source", "target") if ranks_target else ("target", "source")
    lines = run_graphlode("predict", f"--{given}={node}", f"--label={label}", "--format=csv", "--verbatim")
    return {row[ranked]: float(row["score"]) for row in csv.DictReader(lines)}


def compute_reciprocal_rank(node: str, label: str, answer: str, ranks_target: bool) -> float:
    """Nodes without a score follow by degree, and ties are broken at random."""
    if node not in nodes or answer not in nodes:
        return 0.0
    scores = get_scores(node, label, ranks_target)

    def get_key(other: str) -> tuple[int, float]:
        if other in scores:
            return (1, scores[other])
        return (0, degrees[other, label, ranks_target]) if other != node or label in loop_labels else (-1, 0)

    def is_true(other: str) -> bool:
        return ((node, label, other) if ranks_target else (other, label, node)) in true_edges

    keys = [get_key(other) for other in nodes if not is_true(other)]
    first_rank = 1 + sum(key > get_key(answer) for key in keys)
    ranks = range(first_rank, first_rank + 1 + keys.count(get_key(answer)))
    return sum(1 / rank for rank in ranks) / len(ranks)


paths = dict(zip(["train", "valid", "test"], sys.argv[1:], strict=True))
train, valid, test = (
    {tuple(line.split("\t")) for line in Path(path).read_text().splitlines()} for path in paths.values()
)
true_edges = train | valid | test
nodes = {node for source, _, target in train for node in (source, target)}
loop_labels = {label for source, label, target in train if source == target}
degrees = Counter(key for source, label, target in train for key in [(source, label, False), (target, label, True)])

with tempfile.TemporaryDirectory() as directory:
    database = f"{directory}/g.db"
    for name, path in paths.items():
        run_graphlode("import", path, f"--graph={name}", "--columns=source,label,target")
    mine_command = ["graphlode", "mine", "trees", database, "--graph=train", "--closing"]
    subprocess.run(mine_command, capture_output=True, check=True)
    actual = float(run_graphlode("score", "--held-out=test", "--filter=valid", "--format=csv")[1].split(",")[1])
    expected = sum(
        compute_reciprocal_rank(source, label, target, True) + compute_reciprocal_rank(target, label, source, False)
        for source, label, target in test
    ) / (2 * len(test))
print(f"graphlode score: {actual:.6f}, this script: {expected:.6f}")
sys.exit(abs(actual - expected) > 1e-6)
