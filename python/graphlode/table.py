"""Result tables."""

from __future__ import annotations

import html
import importlib.util
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ._native import ArrowTable

if TYPE_CHECKING:
    import pandas
    import polars

DISPLAYED_ROW_COUNT = 10
ROWS_PER_CHUNK = 1 << 16


class Table:
    """Rows in memory. pandas, polars, pyarrow and DuckDB read them through the Arrow C stream interface.

    Iterating gives a tuple for each row, and `table["support"]` gives a column as a list.

    Attributes:
        columns: The names of the columns.
        notes: Remarks on the rows, such as what was left out.
    """

    def __init__(self, columns: list[str], encoding: bytes, notes: Sequence[str] = ()) -> None:
        self.columns = columns
        self.notes = list(notes)
        self._arrays = ArrowTable(columns, encoding)

    def __len__(self) -> int:
        return self._arrays.row_count

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(self), ROWS_PER_CHUNK):
            yield from self._list_rows(start, start + ROWS_PER_CHUNK)

    def __getitem__(self, column: str) -> list[Any]:
        if column not in self.columns:
            raise KeyError(f"there is no column {column!r}; the table has: {', '.join(self.columns)}")
        return self._arrays.list_values(self.columns.index(column), 0, len(self))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Exports the rows without a copy. `requested_schema` is ignored, as the interface allows."""
        return self._arrays.export_stream()

    def to_dicts(self) -> list[dict[str, Any]]:
        """Returns a dict for each row."""
        return [dict(zip(self.columns, row, strict=True)) for row in self]

    def to_pandas(self) -> pandas.DataFrame:
        """Returns a pandas data frame. Integers with missing values are `Int64`. It is faster if pyarrow is installed."""
        import pandas

        if len(self) == 0:
            return pandas.DataFrame(columns=self.columns)
        if importlib.util.find_spec("pyarrow"):
            import pyarrow

            table = pyarrow.table(self)
            frame: pandas.DataFrame = table.to_pandas()
            for index, column in enumerate(table.columns):
                if column.null_count and column.type == pyarrow.int64():
                    frame.isetitem(index, column.to_pandas(types_mapper=lambda _: pandas.Int64Dtype()))
            return frame
        series = []
        for index, name in enumerate(self.columns):
            values = self._arrays.list_values(index, 0, len(self))
            first_value = next((value for value in values if value is not None), 0.0)
            dtype = {int: "Int64" if None in values else "int64", float: "float64"}.get(type(first_value))
            series.append(pandas.Series(values, name=name, dtype=dtype))
        return pandas.concat(series, axis=1)

    def to_polars(self) -> polars.DataFrame:
        """Returns a polars data frame."""
        import polars

        return polars.DataFrame(self)

    def __repr__(self) -> str:
        rows = [self.columns, *self._format_rows()]
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *self._list_footer_lines()])

    def _repr_html_(self) -> str:
        def format_row(tag: str, cells: Sequence[str]) -> str:
            return "".join(["<tr>", *(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells), "</tr>"])

        body = "".join(format_row("td", row) for row in self._format_rows())
        footer = "".join(f"<p>{html.escape(line)}</p>" for line in self._list_footer_lines())
        table = f"<table><thead>{format_row('th', self.columns)}</thead><tbody>{body}</tbody></table>"
        # The classes keep MathJax from reading a name with $ as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{footer}</div>'

    def _list_rows(self, start: int, stop: int) -> list[tuple[Any, ...]]:
        return list(
            zip(*(self._arrays.list_values(index, start, stop) for index in range(len(self.columns))), strict=True)
        )

    def _format_rows(self) -> list[list[str]]:
        return [[format_cell(value) for value in row] for row in self._list_rows(0, DISPLAYED_ROW_COUNT)]

    def _list_footer_lines(self) -> list[str]:
        shown = f", of which the first {DISPLAYED_ROW_COUNT} are shown" if len(self) > DISPLAYED_ROW_COUNT else ""
        return [f"({len(self):,} {'row' if len(self) == 1 else 'rows'}{shown})", *self.notes]


def format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.0005 or value == 0 else f"{value:.1e}"
    text = "" if value is None else str(value)
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
