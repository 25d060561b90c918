"""A graph pattern and rule miner that lives in a SQLite file.

    store = graphlode.connect("shop.db")
    graph = store.import_graph(edges, nodes=customers)
    run = store.mine("trees", graph=graph, min_support=12)
    run.rules().to_pandas()

Keyword arguments are the flags of the command line, with underscores. `describe_options` lists them.
"""

# The names are imported on first use, so that the command line and the worker processes start quickly.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api import *
    from ._api import __all__ as __all__
else:

    def __getattr__(name: str) -> object:
        import importlib

        api = importlib.import_module("._api", __name__)
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
