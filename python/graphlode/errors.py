"""The exceptions and warnings of the package."""

import os
import sys
import warnings
from types import FrameType
from typing import Any


class Error(Exception):
    """The base class of graphlode's errors."""


class UsageError(Error, ValueError):
    """An argument is invalid."""


class DataError(Error):
    """An input cannot be parsed, or the graph or the run does not suit the operation."""


class StoreError(Error):
    """The database cannot be used, or lacks the requested run or result."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class LimitError(Error):
    """`time_limit` or `memory` stopped an operation that has no partial results."""


class WorkerError(Error):
    """The worker process ended without a response, for example because the system ran out of memory."""


class Interrupted(KeyboardInterrupt):
    """A KeyboardInterrupt stopped the operation. `result` is the stored partial result, or None."""

    def __init__(self, message: str = "interrupted", result: Any = None) -> None:  # noqa: ANN401
        super().__init__(message)
        self.result = result


class GraphlodeWarning(UserWarning):
    """A result is incomplete, or may not be what the call meant."""


ERROR_CLASSES: dict[str, type[Error]] = {error_class.__name__: error_class for error_class in Error.__subclasses__()}


def warn(message: str) -> None:
    """Issues a `GraphlodeWarning` at the line that called the package."""
    frame: FrameType | None = sys._getframe()
    stack_level = 1
    while frame and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, stack_level = frame.f_back, stack_level + 1
    warnings.warn(message, GraphlodeWarning, stacklevel=stack_level)
