from collections.abc import Sequence
from typing import Self, TypeAlias, TypedDict, final, type_check_only

from typing_extensions import CapsuleType

__all__ = ["VERSION", "ArrowTable", "Task", "describe_command", "read_arrow_stream", "run_command_line"]

VERSION: str

# The header, the cells and the ignored columns.
_TableParts: TypeAlias = tuple[list[str], bytes, list[str]]

@type_check_only
class Outcome(TypedDict):
    is_complete: bool
    # The name of the exception class, and the message.
    error: tuple[str, str] | None
    text: str
    messages: list[str]
    warnings: list[str]
    # The arguments of `ArrowTable`.
    tables: list[tuple[list[str], bytes]]
    # JSON.
    report: str | None
    # The name, the node count and the edge count.
    graphs: list[tuple[str, int, int]]

@final
class ArrowTable:
    def __new__(cls, names: Sequence[str], encoding: bytes) -> Self: ...
    @property
    def row_count(self) -> int: ...
    def list_values(self, index: int, start: int, stop: int) -> list[int | float | str | None]: ...
    def export_stream(self) -> CapsuleType: ...

@final
class Task:
    def __new__(cls) -> Self: ...
    def cancel(self) -> bool: ...
    def get_progress(self) -> tuple[str, int, int | None]: ...
    def get_printed(self) -> tuple[str, list[str]]: ...
    def run_command(self, arguments: Sequence[str], inputs: Sequence[tuple[str, bytes | _TableParts]]) -> Outcome: ...
    def run_query(self, path: str, sql: str, parameters: Sequence[int | float | str | None]) -> Outcome: ...

def describe_command(flags: Sequence[str]) -> str: ...
def read_arrow_stream(capsule: object) -> _TableParts: ...
def run_command_line(arguments: Sequence[str]) -> int: ...
