"""Where a CSV file's header and rows are."""

import csv
import io
import logging
import os
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from poise.core.errors import InputError
from poise.logs.traces import MOST_ROWS, check_size
from poise.logs.units import SECONDS, split_unit

_SEPARATORS = ",;\t| "
_HEADER_LINES, _HEADER_CHARACTERS = 200, 2**20
_BLOCK_CHARACTERS = 2**22
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
# A spreadsheet's errors, such as #REF! and ####, begin with the same sign.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/\d]+[!?]|#+[,;\t|])")
_MEND = "Give a CSV file in UTF-8 with a row of column names, or a bag."

_log = logging.getLogger(__name__)


class Header(NamedTuple):
    names: list[str]
    separator: str
    line: int


class Block(NamedTuple):
    """Whole rows, each with a cell for every column."""

    text: str
    lines: range | list[int]
    """The line of the file on which each row ends."""


def read_header(file: TextIO, wanted: Collection[str]) -> Header:
    """Return the line that names the most of the `wanted` columns, and leave `file` after it."""
    start = file.read(_HEADER_CHARACTERS)
    if "\0" in start[:100]:
        raise InputError(f"is not text in UTF-8. {_MEND}")
    endings = tuple(name.lower() for name in wanted)
    best, header = (0, 1), None
    for line, text in enumerate(islice(io.StringIO(start), _HEADER_LINES), 1):
        for separator in _SEPARATORS:
            names = [cell.strip() for cell in _cells(text.lstrip("#"), separator)]
            words = [name.lower() for name in names if name and not _NUMBER.fullmatch(name)]
            known = sum(w.endswith(endings) or split_unit(w)[0].endswith(endings) for w in words)
            # Spaces part the words of a title too.
            if separator == " " and (known < 3 or any(s in text for s in _SEPARATORS[:-1])):
                continue
            if len(words) > 1 and (known, len(words)) > best:
                best, header = (known, len(words)), Header(names, separator, line)
    if header is None:
        raise InputError(f"{'has no row of column names' if start else 'is empty'}. {_MEND}")
    below = "".join(islice(io.StringIO(start), header.line, header.line + 1))
    header = _with_units(header, [c.strip("[]() ") for c in _cells(below, header.separator)])
    file.seek(0)
    for _ in range(header.line):
        file.readline()
    return header


def read_blocks(file: TextIO, header: Header) -> Iterator[Block]:
    """Yield the rows below the header, without empty ones, comments and a last one cut short."""
    line, size = header.line, os.fstat(file.fileno()).st_size
    while text := file.read(_BLOCK_CHARACTERS):
        text += file.readline(_BLOCK_CHARACTERS)
        # A quoted cell may hold line breaks.
        quotes = text.count('"') if '"' in text else 0
        for _ in range(_HEADER_LINES):
            if quotes % 2:
                more = file.readline(_HEADER_CHARACTERS)
                text, quotes = text + more, quotes + more.count('"')
        count = text.count("\n")
        # The first block shows a file that is far too long.
        expected = size * count // len(text) // 2 if line == header.line else 0
        check_size(max(line + count, expected), MOST_ROWS, "lines")
        if not text.endswith("\n"):
            if file.read(1):
                raise InputError(f"line {line + count + 1} is too long to be a row. {_MEND}")
            text = _ended(text, header, f"{file.name}: line {line + count + 1}")
        yield _block(text, header, line)
        line += count


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line.strip(" \n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _with_units(header: Header, below: list[str]) -> Header:
    """Return the header with the cells `below` it added to its names, if they are units."""
    if len(below) != len(header.names) or any(map(_NUMBER.fullmatch, below)):
        return header
    if not any(unit.lower() in (*SECONDS, "-") for unit in below):
        return header
    pairs = zip(header.names, below, strict=True)
    names = [f"{name} [{unit}]" if unit.strip("-") else name for name, unit in pairs]
    return Header(names, header.separator, header.line + 1)


def _ended(text: str, header: Header, place: str) -> str:
    """Return `text` with its last line ended, or without it if it has been cut off."""
    *earlier, last = (_cells(line, header.separator) for line in text.rsplit("\n", 20)[-20:])
    if not any(last):
        return text + "\n"
    # A number that has lost its end is still a number, but shorter than those above it.
    width = len(header.names) - (not header.names[-1])
    above = [len(cells[width - 1].lstrip("-")) for cells in earlier if len(cells) >= width]
    if len(last) >= width and len(last[width - 1].lstrip("-")) >= min(above, default=0):
        return text + "\n"
    _log.warning(f"{place} seems to be cut off, and is left out.")
    return text[: text.rfind("\n") + 1]


def _block(text: str, header: Header, before: int) -> Block:
    separator, width = header.separator, len(header.names)
    lines = text.split("\n")[:-1]
    plain = separator != " " and not ('"' in text or "#" in text or header.names[1] in text)
    if plain and all(line.count(separator) == width - 1 for line in lines):
        return Block(text, range(before + 1, before + 1 + len(lines)))
    kept, numbers = io.StringIO(), []
    writer = csv.writer(kept, delimiter=separator, lineterminator="\n")
    trimmed = ("\n" if _COMMENT.match(line) else line.strip(" ") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    named = max(i for i, name in enumerate(header.names) if name) + 1
    try:
        for cells in reader:
            if not "".join(cells).strip() or cells == header.names:
                continue
            if len(cells) < named or "".join(cells[width:]).strip():
                raise InputError(
                    f"line {before + reader.line_num} has {len(cells)} cells, and the header has "
                    f"{width}. Mend or remove it."
                    + " Decimal commas need semicolons between cells."
                    * (len(cells) > width)
                )
            writer.writerow((cells + [""] * (width - named))[:width])
            numbers.append(before + reader.line_num)
    except csv.Error as error:
        raise InputError(f"line {before + reader.line_num}: {error}. Mend or remove it.") from None
    return Block(kept.getvalue(), numbers)
