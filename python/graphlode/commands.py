"""Runs commands on one database, and converts their errors to exceptions."""

from __future__ import annotations

import json
import os
import shutil
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import ERROR_CLASSES, Interrupted, UsageError, warn
from .inputs import Input, add_source, is_graph, is_table
from .options import build_flags, format_value, get_command, translate_message
from .pool import logger, pool, run_task
from .progress import ProgressCallback, open_progress_display
from .table import Table

if TYPE_CHECKING:
    from ._native import Outcome

T = TypeVar("T")

# The options whose file may be replaced by data in memory.
SOURCE_KEYWORDS = ("from_", "nodes", "attributes", "similar")


class Handle:
    """Something stored, which an argument can refer to."""

    _runner: CommandRunner

    def _to_argument(self) -> object:
        raise NotImplementedError


class Output:
    """What a command has printed, with keyword arguments in place of flags."""

    def __init__(self, outcome: Outcome) -> None:
        # Indented lines hold the user's data, and notes that are already translated.
        lines = outcome["text"].splitlines()
        self.raw_text = outcome["text"]
        self.text = "\n".join(line if line.startswith(" ") else translate_message(line) for line in lines)
        self.messages = [translate_message(message) for message in outcome["messages"]]
        self.report: dict[str, Any] = json.loads(outcome["report"] or "{}")
        self.graphs = outcome["graphs"]
        self.tables = outcome["tables"]

    def to_table(self) -> Table:
        return Table(*self.tables[0], self.messages)


class CommandRunner:
    """Without `path`, the database is in a temporary directory that lives as long as this object."""

    def __init__(self, path: str | None, progress: bool | ProgressCallback | None) -> None:
        self.path = os.path.abspath(os.path.expanduser(path or os.path.join(pool.create_directory(), "store.db")))
        self._progress = progress
        self._is_temporary = path is None
        directory = None
        if path is None:
            directory = os.path.dirname(self.path)
            open(self.path, "x").close()
        self._finalizer = weakref.finalize(self, remove_directory, directory, os.getpid())

    def __reduce__(self) -> tuple[type[CommandRunner], tuple[str, None]]:
        """A copy in another process uses the same file, and never deletes it."""
        return CommandRunner, (self.path, None)

    def close(self) -> None:
        self._finalizer()

    def build_arguments(
        self, command: Sequence[str], operands: Sequence[object], options: Mapping[str, object]
    ) -> tuple[list[str], list[tuple[str, Input]]]:
        """Returns the command line, and the inputs in memory that it refers to."""
        inputs: dict[str, Input] = {}
        declaration = get_command(command, options)
        values = dict(options)
        # The `nodes` of a generator is a count.
        if command[0] != "generate":
            values = {keyword: self._convert_value(keyword, value, inputs) for keyword, value in options.items()}
        operand_keyword = "from_" if command[0] == "import" else "the argument"
        operands = [self._convert_value(operand_keyword, it, inputs) for it in operands if it is not None]
        words = [format_value(operand_keyword, operand) for operand in operands]
        # `generate` has the database before its kind, and `mine` after it.
        head = [command[0], self.path, *command[1:]] if command[0] == "generate" else [*command, self.path]
        return ["graphlode", *head, *build_flags(declaration, values), "--", *words], list(inputs.items())

    def _convert_value(self, keyword: str, value: object, inputs: dict[str, Input]) -> object:
        """Replaces a stored object by its id or name, and data by the path under which it is added to `inputs`."""
        if isinstance(value, Handle):
            if value._runner.path != self.path:
                raise UsageError(f"{keyword} is a {type(value).__name__} of another store")
            if keyword != "from_":
                return value._to_argument()
        if value is not None and keyword in SOURCE_KEYWORDS:
            edges_name = "graph" if is_graph(value) else "edges"
            return add_source(inputs, edges_name if keyword == "from_" else keyword, value)
        if keyword == "graph" and (is_table(value) or is_graph(value)):
            raise UsageError("`graph` is a stored graph or its name; pass data to `import_graph`, or as `from_`")
        if isinstance(value, list | tuple):
            return [self._convert_value(keyword, item, inputs) for item in value]
        return value

    def run_command(
        self,
        command: Sequence[str],
        convert_output: Callable[[Output], T],
        operands: Sequence[object] = (),
        options: Mapping[str, object] | None = None,
        *,
        prints_rows: bool = False,
    ) -> T:
        """`operands` are the positional arguments after the database. `prints_rows` selects rows over a summary."""
        options = options or {}
        if "format" in options and command[0] != "export":
            raise UsageError("`format` applies only to `export`; other results are objects")
        options = {"format": "json", **options} if prints_rows else options
        arguments, inputs = self.build_arguments(command, operands, options)
        return self.run_task(convert_output, "run_command", arguments, inputs, is_verbose="--verbose" in arguments)

    def list_rows(self, command: str, options: Mapping[str, object], *operands: object) -> Table:
        """Runs a command that prints one table. It has all rows, unless `options` have a `limit`."""
        return self.run_command([command], Output.to_table, operands, options, prints_rows=True)

    def run_task(
        self, convert_output: Callable[[Output], T], method: str, *arguments: object, is_verbose: bool = False
    ) -> T:
        self.check_open()
        with open_progress_display(self._progress) as report_progress:
            outcome, is_interrupted = run_task(
                method, *arguments, report_progress=report_progress, is_verbose=is_verbose
            )
        if outcome is None or (is_interrupted and (outcome["error"] or not has_output(outcome))):
            raise Interrupted()
        self.raise_error(outcome)
        output = Output(outcome)
        for message in output.messages:
            logger.info("%s", message)
        for message in outcome["warnings"]:
            warn(translate_message(message))
        result = convert_output(output)
        if is_interrupted:
            run_id = output.report.get("run_id")
            hint = f"; `store.get_run({run_id})` has the results so far" if run_id else ""
            raise Interrupted(f"interrupted{hint}", result)
        if not outcome["is_complete"]:
            stop_notes = [note for note in output.report.get("notes", []) if "stopped early" in note.lower()]
            warn(" ".join(stop_notes or output.messages))
        return result

    def check_open(self) -> None:
        if not self._finalizer.alive:
            raise UsageError("the store is closed")

    def raise_error(self, outcome: Outcome) -> None:
        if outcome["error"]:
            class_name, message = outcome["error"]
            if self._is_temporary:
                message = message.replace(self.path, "the temporary store")
            raise ERROR_CLASSES[class_name](translate_message(message))


def has_output(outcome: Outcome) -> bool:
    """A run that is interrupted just as it ends has no summary."""
    return bool(outcome["text"] or outcome["tables"])


def remove_directory(directory: str | None, owner_pid: int) -> None:
    if directory and os.getpid() == owner_pid:
        shutil.rmtree(directory, ignore_errors=True)
