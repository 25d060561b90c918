"""The public names of the package."""

from ._native import VERSION as __version__
from .errors import (
    DataError,
    Error,
    FileError,
    GraphlodeWarning,
    Interrupted,
    LimitError,
    StoreError,
    UsageError,
    WorkerError,
)
from .options import describe_options
from .progress import Progress
from .results import Comparison, Exploration, Graph, NodeReport, Result, Run
from .server import Server
from .store import Store, connect, explore
from .table import Table

__all__ = [
    "Comparison",
    "DataError",
    "Error",
    "Exploration",
    "FileError",
    "Graph",
    "GraphlodeWarning",
    "Interrupted",
    "LimitError",
    "NodeReport",
    "Progress",
    "Result",
    "Run",
    "Server",
    "Store",
    "StoreError",
    "Table",
    "UsageError",
    "WorkerError",
    "__version__",
    "connect",
    "describe_options",
    "explore",
]
