"""What a report says, and the one HTML file that shows it without loading anything else."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

BEGINNING = b"<!DOCTYPE html>\n<!-- A Poise report -->\n"
"""Every report begins so, which tells it from a file that must not be replaced."""


@dataclass(frozen=True)
class Finding:
    """Something that went wrong."""

    kind: str
    """Its name for programs."""
    title: str
    text: str
    """The evidence, and the mend."""


class Picture(NamedTuple):
    media_type: str
    content: bytes

    @property
    def address(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    draw: Callable[[], Picture] | None = None
    table: Sequence[Sequence[object]] = ()
    """The first row holds the headings."""


@dataclass(frozen=True)
class Page:
    kind: Literal["recording", "fit", "learning"]
    title: str
    success: bool | None
    """None if there is no verdict."""
    verdict: str
    facts: dict[str, object]
    findings: Sequence[Finding]
    sections: Sequence[Section]

    def html(self) -> bytes:
        templates = Environment(
            loader=PackageLoader("poise.reports", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        text = templates.get_template("page.html").render(page=self)
        return BEGINNING + text.encode(errors="replace")
