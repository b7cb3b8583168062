"""Turns the cells of a CSV file into numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.logs.traces import DATE_SECONDS

_NOT_MEASURED = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"]


class Numbers:
    """Reads the cells of one file, whose decimal mark is a point or a comma throughout."""

    def __init__(self, separator: str, tick: float) -> None:
        """`tick` is the unit of the time column, in seconds."""
        self._separator, self._tick = separator, tick
        self._marks: dict[str, str] = {}
        self._origin: int | None = None

    def values(self, cells: pl.Series, lines: Sequence[int]) -> Array:
        """Return a column's numbers, with NaN where a cell says that nothing was measured."""
        return self._parsed(cells, lines)[1]

    def seconds(self, cells: pl.Series, lines: Sequence[int]) -> Array:
        """Return the time column. Dates count from the first one's whole second, to the digit."""
        text, values = self._parsed(cells, lines)
        known = values[~np.isnan(values)]
        if self._origin is None and len(known) and DATE_SECONDS < known[0] * self._tick < 1e19:
            self._origin = int(known[0] * self._tick) * round(1 / self._tick)
        if self._origin is None or not 0 <= self._origin < 2**63:
            return values / round(1 / self._tick)
        parts = text.str.extract_groups(r"^(\d+)(\.\d*)?$").struct.unnest()
        whole = parts.to_series(0).cast(pl.Int64, strict=False) - self._origin
        exact = (whole + parts.to_series(1).cast(pl.Float64, strict=False).fill_null(0)).to_numpy()
        return np.where(np.isnan(exact), values - self._origin, exact) / round(1 / self._tick)

    def _parsed(self, cells: pl.Series, lines: Sequence[int]) -> tuple[pl.Series, Array]:
        def described(row: int) -> str:
            return f"line {lines[row]} has {cells[row][:40]!r} in the column '{cells.name}'"

        text, numbers = cells, cells.cast(pl.Float64, strict=False)
        tidy = numbers.null_count() == cells.null_count()
        for mark in "." if tidy else ".,":
            if mark not in self._marks and (has := cells.str.contains(mark, literal=True)).any():
                self._marks[mark] = described(has.arg_true()[0])
        if not tidy:
            text = cells.str.replace(",", ".", literal=True)
            numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            text = text.str.strip_chars().str.replace_all("−", "-", literal=True)
            numbers = text.cast(pl.Float64, strict=False)
            words = numbers.is_null() & ~text.str.to_lowercase().is_in(_NOT_MEASURED)
            if (words := words & text.is_not_null()).any():
                raise InputError(
                    f"{described(words.arg_true()[0])}, which is not a number. Write numbers "
                    "without units or thousands marks, and leave a cell empty for no value."
                )
        if len(self._marks) > 1 or (self._separator == "," and self._thousands(cells, tidy)):
            raise InputError(
                f"{' and '.join(self._marks.values())}. Either mark could part thousands: "
                "save the file with decimal points and no other mark."
            )
        values = numbers.to_numpy()
        if (infinite := np.isinf(values)).any():
            raise InputError(f"{described(int(infinite.argmax()))}. Mend it, or leave it empty.")
        return text, values

    @staticmethod
    def _thousands(cells: pl.Series, tidy: bool) -> bool:
        """Return whether every comma in the cells could be a thousands mark, as in "1,234"."""
        if tidy:
            return False
        marked = cells.filter(cells.str.contains(",", literal=True))
        return len(marked) > 0 and bool(marked.str.contains(r"^-?[1-9]\d{0,2},\d{3}$").all())
