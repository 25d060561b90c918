"""The store, with one method for each command."""

from __future__ import annotations

import numbers
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Literal, Self, overload

from .commands import CommandRunner, Handle, Output
from .errors import UsageError, warn
from .inputs import Source
from .options import bind_command
from .progress import ProgressCallback
from .results import Comparison, Exploration, Graph, NodeReport, Result, Run
from .server import Server
from .table import Table


def connect(path: str | os.PathLike[str] | None = None, *, progress: bool | ProgressCallback | None = None) -> Store:
    """Returns the store in the SQLite file at `path`. The first import creates the file if it does not exist.

    Args:
        path: It may be your application's own database. With None or ":memory:", the store is private and temporary:
            it is deleted when it is closed or unreachable, or when the process ends.
        progress: Whether long operations show a line on standard error, or a function to call with each `Progress`. By
            default the line is shown in terminals and notebooks.
    """
    return Store(CommandRunner(None if path is None or path in ("", ":memory:") else os.fsdecode(path), progress))


def explore(source: Source, **options: object) -> Exploration:
    """Finds what stands out in `source`, which is anything that `Store.import_graph` takes, in a temporary store.

    A dict of data frames is read as a relational database. The keyword arguments are those of `Store.explore`.
    """
    return connect().explore(source, **options)


class Store:
    """Graphs and runs in one SQLite file; see `connect`. It holds no lock between calls, and threads may share it.

    Keyword arguments are the flags of the command line. Where a flag takes an id or the name of a graph, it also takes a
    `Run`, `Result` or `Graph`. Where it takes a table, it also takes a data frame.
    """

    def __init__(self, runner: CommandRunner) -> None:
        self._runner = runner

    @property
    def path(self) -> pathlib.Path:
        """The SQLite file, which any client may open meanwhile."""
        return pathlib.Path(self._runner.path)

    def close(self) -> None:
        """Makes further calls fail, and deletes a temporary store. Tables that were returned stay valid."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<graphlode.Store in {self._runner.path}>"

    @overload
    def import_graph(self, source: Source | None = None, *, dry_run: Literal[True], **options: object) -> str: ...
    @overload
    def import_graph(
        self, source: Source | None = None, *, dry_run: Literal[False] = False, **options: object
    ) -> Graph: ...
    @bind_command("import")
    def import_graph(self, source: Source | None = None, *, dry_run: bool = False, **options: object) -> Graph | str:
        """Stores a graph. With `dry_run`, it only returns the report of how the input is read.

        Args:
            source: A path; a pandas, polars, pyarrow or DuckDB table, or any other Arrow stream; a dict of such tables,
                which is read as a relational database; a networkx or igraph graph; or a list of rows. The default is
                `query`, or else the tables of the store's own file.
        """

        def convert_output(output: Output) -> Graph | str:
            report = "\n".join([*output.messages, output.text])
            return report if dry_run else Graph(self, *output.graphs[-1], report)

        return self._runner.run_command(["import"], convert_output, [source], {"dry_run": dry_run, **options})

    @bind_command("explore")
    def explore(self, source: Source | None = None, **options: object) -> Exploration:
        """Finds what stands out, and the rows that look wrong, in `source` or else in the store's graph or tables."""
        options = {"from_": source, **options}
        return self._runner.run_command(["explore"], lambda output: Exploration(self, output), options=options)

    @bind_command("mine")
    def mine(self, miner: str, **options: object) -> Run:
        """Finds patterns and rules in a graph.

        If a limit stops it, it warns and returns the results so far. After a KeyboardInterrupt they are the `result` of
        the exception, and the latest run.
        """
        return self._runner.run_command(["mine", miner], self._to_run, options=options)

    @bind_command("rules")
    def mine_rules(self, **options: object) -> Run:
        """Finds rules among the tree queries of a stored run, or for an antecedent of your own."""
        return self._runner.run_command(["rules"], self._to_run, options=options)

    @bind_command("count")
    def count(self, pattern: str | Result, **options: object) -> int:
        """Counts the answers of a pattern in the notation, or of a tree query in SQL."""
        table = self._runner.list_rows("count", options, pattern.notation if isinstance(pattern, Result) else pattern)
        # The column is signed, and a count may use all 64 bits.
        return int(table["support"][0]) % (1 << 64)

    @bind_command("info")
    def info(self, **options: object) -> Table:
        """Lists the graphs."""
        return self._runner.list_rows("info", options)

    @bind_command("runs")
    def runs(self, **options: object) -> Table:
        """Lists the runs."""
        return self._runner.list_rows("runs", options)

    @overload
    def show(self, *, node: str | int, **options: object) -> NodeReport: ...  # type: ignore[overload-overlap]
    @overload
    def show(self, **options: object) -> Table: ...
    @bind_command("show")
    def show(self, **options: object) -> Table | NodeReport:
        """Lists the patterns, rules or anomalies of a run. With `node`, it reports on that node instead."""
        if options.get("node") is not None:
            return self._runner.run_command(["show"], NodeReport, options=options)
        if options.get("summary"):
            raise UsageError("`get_run` gives the `summary` of a run")
        return self._runner.list_rows("show", options)

    @bind_command("matches")
    def matches(self, result: Result | int | str, **options: object) -> Table:
        """Lists where a result or a pattern of your own holds, or the exceptions to a rule."""
        return self._runner.list_rows("matches", options, result)

    @bind_command("exceptions")
    def exceptions(self, **options: object) -> Table:
        """Lists the suspect rows: the exceptions to rules that hold almost always."""
        return self._runner.list_rows("exceptions", options)

    @overload
    def explain(self, result: Result | int | str, /, **options: object) -> Result: ...
    @overload
    def explain(self, /, *, script: Literal[True], **options: object) -> str: ...
    @overload
    def explain(self, /, *, script: Literal[False] = False, **options: object) -> Table: ...
    @bind_command("explain")
    def explain(self, result: Result | int | str | None = None, /, **options: object) -> Result | Table | str:
        """Returns a result or a pattern in English and SQL. Without one, lists the SQL that a run executed."""
        if result is None and options.get("script"):
            return self._runner.run_command(["explain"], lambda output: output.raw_text, options=options)
        if result is None:
            return self._runner.list_rows("explain", options)
        subject = str(result._to_argument() if isinstance(result, Result) else result).strip()
        pattern_options = {keyword: value for keyword, value in options.items() if keyword in ("graph", "distinct")}

        def convert_output(output: Output) -> Result:
            return Result(self, int(subject) if subject.isdigit() else None, output.report, pattern_options)

        return self._runner.run_command(["explain"], convert_output, [result], options)

    @bind_command("table")
    def table(self, template: int, **options: object) -> Table | None:
        """Lists one frequency table of a run of tree queries, or with `create` or `create_view` makes it your own."""
        if options.get("create") or options.get("create_view"):
            return self._runner.run_command(["table"], lambda _: None, [template], options)
        return self._runner.list_rows("table", options, template)

    @bind_command("predict")
    def predict(self, **options: object) -> Table:
        """Lists what the rules of a run predict."""
        return self._runner.list_rows("predict", options)

    @bind_command("score")
    def score(self, **options: object) -> Table:
        """Checks the rules of a run on other data."""
        return self._runner.list_rows("score", options)

    @bind_command("test")
    def test(self, **options: object) -> Table:
        """Tests the results of a run against shuffled copies of its graph."""
        return self._runner.list_rows("test", options)

    @bind_command("refresh")
    def refresh(self, **options: object) -> Table:
        """Imports a graph again if its source has changed, and repeats its runs. Lists the new runs.

        A data frame cannot be read again: first pass the new one to `import_graph`, with `replace` or `append`.
        """
        return self._runner.list_rows("refresh", options)

    @bind_command("diff")
    def diff(self, run_a: Run | int | None = None, run_b: Run | int | None = None, **options: object) -> Comparison:
        """Tests the differences between two runs of one miner, by default the latest and the one before it."""
        if (run_a is None) != (run_b is None):
            raise UsageError("pass both `run_a` and `run_b`, or neither")
        return self._runner.run_command(["diff"], Comparison, [run_a, run_b], options, prints_rows=True)

    @bind_command("export")
    def export(self, output: str | os.PathLike[str], **options: object) -> None:
        """Writes results, pictures, a report or a graph to the file `output`."""
        options = {"output": os.path.abspath(output), **options}
        for message in self._runner.run_command(["export"], lambda output: output.messages, options=options):
            warn(message)

    @bind_command("split")
    def split(self, **options: object) -> tuple[Graph, Graph]:
        """Holds a random share of a graph's edges out. Returns the training graph and the held-out graph."""
        training, held_out = self._runner.run_command(["split"], lambda output: output.graphs, options=options)
        return Graph(self, *training), Graph(self, *held_out)

    @bind_command("shuffle")
    def shuffle(self, **options: object) -> Graph:
        """Stores a random copy of a graph, to see what chance alone produces."""
        return self._runner.run_command(["shuffle"], self._to_graph, options=options)

    @overload
    def generate(self, kind: Literal["database"], **options: object) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, kind: str, **options: object) -> Graph: ...
    @bind_command("generate")
    def generate(self, kind: str, **options: object) -> Graph | str:
        """Stores a synthetic graph with planted results. For "database" it writes tables, and returns their description."""
        return self._runner.run_command(
            ["generate", kind], lambda output: self._to_graph(output) if output.graphs else output.text, options=options
        )

    @bind_command("drop")
    def drop(self, **options: object) -> None:
        """Deletes a run, a graph, or everything that graphlode added."""
        self._runner.run_command(["drop"], lambda _: None, options=options)

    @bind_command("serve")
    def serve(self, **options: object) -> Server:
        """Starts the server of the browser in the background."""
        return Server(self._runner, options)

    def get_graph(self, name: str) -> Graph:
        """Returns the stored graph of that name."""
        graphs = {row["graph"]: row for row in self.info().to_dicts()}
        if name not in graphs:
            raise UsageError(f"there is no graph {name!r}; the store holds: {', '.join(graphs)}")
        return Graph(self, name, graphs[name]["nodes"], graphs[name]["edges"])

    def get_run(self, run_id: int | None = None) -> Run:
        """Returns a stored run, by default the latest."""
        return self._runner.run_command(["show"], self._to_run, options={"run": run_id, "summary": True})

    def query(self, sql: str, parameters: Sequence[object] = ()) -> Table:
        """Returns the rows of one SELECT over the `lode_` views and your own tables. `parameters` replace each `?`."""
        if isinstance(parameters, Mapping | str | bytes):
            raise UsageError("`parameters` must be a list, with one item for each ?")
        values = [convert_parameter(parameter) for parameter in parameters]
        return self._runner.run_task(Output.to_table, "run_query", self._runner.path, sql, values)

    def _to_run(self, output: Output) -> Run:
        return Run(self, output)

    def _to_graph(self, output: Output) -> Graph:
        return Graph(self, *output.graphs[-1], "\n".join([output.text, *output.messages]))


def convert_parameter(value: object) -> object:
    """A run or a result stands for its id, and a graph for its name."""
    match value:
        case None | str():
            return value
        case Handle():
            return convert_parameter(value._to_argument())
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value)
    raise UsageError(f"`parameters` must be numbers, strings or None, not {type(value).__name__}")
