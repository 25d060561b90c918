"""Stored graphs, runs and results."""

from __future__ import annotations

import functools
import html
import os
import pathlib
import tempfile
from typing import TYPE_CHECKING, Any

from .commands import Handle, Output
from .errors import UsageError
from .inputs import MEMORY_ROOT
from .options import translate_command_line, translate_message
from .pool import pool
from .table import Table

if TYPE_CHECKING:
    from .store import Store


def format_html(text: str) -> str:
    return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'


class StoredObject(Handle):
    """Its representation is the text that the command line prints."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._runner = store._runner

    def _repr_html_(self) -> str | None:
        return format_html(repr(self))


class Graph(StoredObject):
    """The stored graph of a name. Its representation is the report of its import.

    Attributes:
        name, node_count, edge_count: As `Store.info` lists them.
    """

    def __init__(self, store: Store, name: str, node_count: int, edge_count: int, report: str = "") -> None:
        super().__init__(store)
        self.name, self.node_count, self.edge_count, self._report = name, node_count, edge_count, report

    def nodes(self) -> Table:
        """Returns the graph's rows of `lode_nodes`."""
        return self.store.query("SELECT * FROM lode_nodes WHERE graph = ?", [self.name])

    def edges(self) -> Table:
        """Returns the graph's rows of `lode_edges`."""
        return self.store.query("SELECT * FROM lode_edges WHERE graph = ?", [self.name])

    def mine(self, miner: str, **options: object) -> Run:
        """Calls `Store.mine` on this graph."""
        return self.store.mine(miner, graph=self, **options)

    def _to_argument(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self._report or f"Graph {self.name!r}: {self.node_count:,} nodes, {self.edge_count:,} edges."


class Result(StoredObject):
    """A pattern, rule or anomaly. A notebook shows its picture.

    Attributes:
        id: Its id, or None for a pattern of your own.
        sentence: What it says, in English.
        notation: The same in the pattern notation.
        measures: Its support and other measures, as text.
        details: Further sentences.
        sql: A SELECT that lists its matches, if there is one.
    """

    def __init__(
        self, store: Store, result_id: int | None, report: dict[str, Any], pattern_options: dict[str, Any] | None = None
    ) -> None:
        super().__init__(store)
        self.id = result_id
        self.sentence: str = report["sentence"]
        self.notation: str = report["notation"]
        self.measures: str = report["measures"]
        self.details: list[str] = report.get("details", [])
        self.sql: str | None = report.get("sql")
        self._pattern_options = pattern_options or {}

    def matches(self, **options: object) -> Table:
        """Lists where it holds, or with `exceptions=True` where a rule does not. See `Store.matches`."""
        return self.store.matches(self, **self._pattern_options, **options)

    def to_svg(self) -> str:
        """Returns its picture. A pattern of your own has none."""
        with tempfile.TemporaryDirectory(dir=pool.get_temporary_root()) as directory:
            path = pathlib.Path(directory, "result.svg")
            self.store.export(path, result=self)
            return path.read_text(encoding="utf-8")

    def _to_argument(self) -> int | str:
        return self.notation if self.id is None else self.id

    def __repr__(self) -> str:
        measures = self.measures if self.id is None else f"{self.id}: {self.measures}"
        lines = [self.sentence, self.notation, measures, *self.details]
        return "\n".join("".join(it if it.isprintable() else repr(it)[1:-1] for it in line) for line in lines)

    def _repr_html_(self) -> str | None:
        """A notebook prefers HTML to SVG."""
        return super()._repr_html_() if self.id is None else None

    def _repr_svg_(self) -> str | None:
        return None if self.id is None else self.to_svg()


class Run(StoredObject):
    """A stored run of a miner. Its representation is its summary.

    Attributes:
        id: Its `run_id` in the views.
        status: "complete", "stopped", "failed" or "running".
        summary: What `graphlode show --summary --format json` prints.
        highlights: Its most interesting results.
    """

    def __init__(self, store: Store, output: Output) -> None:
        super().__init__(store)
        self.summary: dict[str, Any] = output.report
        self.id: int = self.summary["run_id"]
        self.status: str = self.summary["status"]
        self.highlights = [Result(store, item["id"], item) for item in self.summary["highlights"]]
        self._text = "\n".join([*output.messages, output.text])

    def rules(self, **options: object) -> Table:
        """Lists the significant rules, or with `all=True` all rules, the most interesting first. See `Store.show`."""
        return self.store.show(run=self, rules=True, **options)

    def patterns(self, **options: object) -> Table:
        """Lists the significant patterns, or with `all=True` all patterns. See `Store.show`."""
        return self.store.show(run=self, patterns=True, **options)

    def anomalies(self, **options: object) -> Table:
        """Lists the anomalies. See `Store.show`."""
        return self.store.show(run=self, anomalies=True, **options)

    def exceptions(self, **options: object) -> Table:
        """Calls `Store.exceptions` on this run."""
        return self.store.exceptions(run=self, **options)

    def predict(self, **options: object) -> Table:
        """Calls `Store.predict` on this run."""
        return self.store.predict(run=self, **options)

    def score(self, **options: object) -> Table:
        """Calls `Store.score` on this run."""
        return self.store.score(run=self, **options)

    def test(self, **options: object) -> Table:
        """Calls `Store.test` on this run."""
        return self.store.test(run=self, **options)

    def diff(self, other: Run | int, **options: object) -> Comparison:
        """Calls `Store.diff` on this run and `other`."""
        return self.store.diff(self, other, **options)

    def export(self, output: str | os.PathLike[str], **options: object) -> None:
        """Calls `Store.export` on this run."""
        self.store.export(output, run=self, **options)

    def _to_argument(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return self._text


class Comparison(Table):
    """The differences between two runs, as rows. Its representation is the summary that `graphlode diff` prints.

    Attributes:
        summary: The numbers of compared and of significant results, and the leading differences.
    """

    def __init__(self, output: Output) -> None:
        super().__init__(*output.tables[0], output.messages)
        self.summary, self._text = output.report, output.text

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return format_html(self._text)


class NodeReport:
    """A node's data, its neighbours and the results that concern it. Its representation is the text of that.

    Attributes:
        summary: What `graphlode show --node NAME --format json` prints.
    """

    def __init__(self, output: Output) -> None:
        self.summary, self._text = output.report, output.raw_text.rstrip()

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return format_html(self._text)


class Exploration(StoredObject):
    """What stands out in some data. Its representation is the page of `graphlode explore`.

    Attributes:
        store: The store that holds its runs.
        findings: The results on the page.
        summary: What `graphlode explore --format json` prints.
    """

    def __init__(self, store: Store, output: Output) -> None:
        super().__init__(store)
        self.summary: dict[str, Any] = output.report
        subjects = self.summary["subjects"]
        self.findings = [Result(store, item["id"], item) for subject in subjects for item in subject["findings"]]
        page = output.text.rpartition("\nGo deeper\n")[0]
        lines = [*output.messages, page, "Go deeper"]
        for command in self.summary["commands"]:
            call = translate_command_line(command["command"], self._runner.path)
            call = call.replace(f'"{MEMORY_ROOT}/tables"', "tables")
            lines.append(f"  {call}  # {translate_message(command['purpose'])}")
        self._text = "\n".join(lines)

    @functools.cached_property
    def runs(self) -> list[Run]:
        """Its runs, one for each subject."""
        return [self.store.get_run(subject["run_id"]) for subject in self.summary["subjects"]]

    def exceptions(self, **options: object) -> Table:
        """Lists the suspect rows of all its runs. See `Store.exceptions`."""
        run_ids = [subject["run_id"] for subject in self.summary["subjects"]]
        if run_ids[-1:] != self.store.query("SELECT max(run_id) AS id FROM lode_runs")["id"]:
            raise UsageError("the store has later runs; call `exceptions` on each of `runs`")
        return self.store.exceptions(**options)

    def _to_argument(self) -> object:
        raise UsageError("an Exploration is not an argument; pass one of its `runs` or `findings`")

    def __repr__(self) -> str:
        return self._text
