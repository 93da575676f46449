"""Columns of values, without depending on a table library."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.errors import ConfigError
from rankgauge._read.tables.own import Columns
from rankgauge._read.tables.polars_guard import require_polars


class Table(Columns):
    """A mapping from column names to NumPy arrays of one length. It is a table to any input."""

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = dict(columns)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        # Mapping's own would ask an array for its truth. NaN stands for no value, so it matches NaN.
        if not isinstance(other, Table):
            return NotImplemented
        return self.keys() == other.keys() and all(
            np.array_equal(
                one, other[name], equal_nan=one.dtype.kind == other[name].dtype.kind == "f"
            )
            for name, one in self.items()
        )

    def __repr__(self) -> str:
        from rankgauge._show import result, writers

        return writers.as_text(result.table_document(self._columns))

    def _repr_html_(self) -> str:
        from rankgauge._show import result, writers

        return writers.as_html(result.table_document(self._columns))

    def to_pandas(self) -> Any:
        """Return a pandas DataFrame."""
        try:
            import pandas
        except ImportError:
            raise ConfigError("to_pandas() needs pandas: pip install pandas.") from None
        return pandas.DataFrame(self._columns)

    def to_polars(self) -> Any:
        """Return a Polars DataFrame. Integer ids that need more than 64 bits become text."""
        columns = {
            name: [None if cell is None else str(cell) for cell in column]
            if column.dtype == object
            else column
            for name, column in self._columns.items()
        }
        return require_polars("to_polars()").DataFrame(columns)
