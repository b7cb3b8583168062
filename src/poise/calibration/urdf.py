"""Changes the fitted numbers in a URDF, and leaves every other byte as it is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from xml.parsers import expat

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.model.bodies import lump
from poise.model.inertials import ENTRIES
from poise.model.poses import pose_from
from poise.model.tree import Link, Tree

_TAG = re.compile(rb"""<[^\s/>]+((?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>""")
_ATTRIBUTE = re.compile(rb"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""")
_TENSOR = ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")

Edit = tuple[int, int, bytes]
"""The bytes from one place to another, and what replaces them."""


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    start: int
    children: list["_Element"] = field(default_factory=list)

    def child(self, tag: str) -> "_Element | None":
        return next((child for child in self.children if child.tag == tag), None)

    def numbers(self, key: str, count: int) -> Array:
        return np.array(self.attributes.get(key, "0 " * count).split(), dtype=np.float64)


def rewritten(content: bytes, described: Tree, fitted: Tree) -> bytes:
    """Return the plain URDF `content` of the robot `described`, with the numbers of `fitted`."""
    joints = {body.joint.name: body.joint for body in lump(fitted)[0]}
    edits: list[Edit] = []
    for element in _parse(content).children:
        name = element.attributes.get("name", "").strip()
        if element.tag == "link" and fitted.links[name] is not described.links[name]:
            edits += _link_edits(content, element, fitted.links[name])
        elif element.tag == "joint" and name in joints:
            numbers = {"damping": joints[name].damping, "friction": joints[name].friction}
            edits += _edits(content, element, "dynamics", numbers, 0.0)
    pieces, done = [], 0
    for start, end, text in sorted(edits):
        pieces += [content[done:start], text]
        done = end
    return b"".join([*pieces, content[done:]])


def mesh_names(content: bytes) -> set[str]:
    """Return the addresses of the files that a plain URDF draws or collides with."""
    found, pending = set(), [_parse(content)]
    while pending:
        element = pending.pop()
        pending += element.children
        if element.tag in ("mesh", "texture"):
            found.add(element.attributes.get("filename", "").strip())
    return found - {""}


def _parse(content: bytes) -> _Element:
    parser, stack = expat.ParserCreate(), [_Element("", {}, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        stack.append(_Element(tag, attributes, parser.CurrentByteIndex))
        stack[-2].children.append(stack[-1])

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
    parser.Parse(content, True)
    return stack[0].children[0]


def _link_edits(content: bytes, element: _Element, link: Link) -> Iterator[Edit]:
    inertial = element.child("inertial")
    origin = inertial and inertial.child("origin")
    turn = pose_from(np.zeros(3), origin.numbers("rpy", 3) if origin else np.zeros(3))[:3, :3]
    tensor = dict(zip(_TENSOR, (turn.T @ link.inertia @ turn)[ENTRIES], strict=True))
    size = link.inertia.trace() + link.mass * link.center @ link.center
    parts: dict[str, tuple[Mapping[str, ArrayLike], float]] = {
        "origin": ({"xyz": link.center}, 1.0),
        "mass": ({"value": link.mass}, link.mass),
        "inertia": (tensor, size),
    }
    if inertial:
        for tag, (numbers, scale) in parts.items():
            yield from _edits(content, inertial, tag, numbers, scale)
    elif link.mass:
        inside = "".join(_new(tag, numbers) for tag, (numbers, _) in parts.items())
        yield _first_child(content, element, f"<inertial>{inside}</inertial>")


def _edits(
    content: bytes, parent: _Element, tag: str, numbers: Mapping[str, ArrayLike], scale: float
) -> Iterator[Edit]:
    """Yield the edits that give a child of `parent` these numbers, but for rounding at `scale`."""
    element = parent.child(tag)
    if element is None:
        if any(np.any(value) for value in numbers.values()):
            yield _first_child(content, parent, _new(tag, numbers))
        return
    start, end = _opening(content, element).span(1)
    places = {m[1].decode(errors="replace"): m for m in _ATTRIBUTE.finditer(content, start, end)}
    for key, value in numbers.items():
        old, new = element.numbers(key, np.size(value)), np.ravel(value)
        same = np.abs(new - old) <= 1e-13 * scale
        if same.all():
            continue
        words = element.attributes.get(key, "0 " * len(new)).split()
        text = " ".join(w if s else _words(x) for w, x, s in zip(words, new, same, strict=True))
        if key in places:
            yield places[key].start(2) + 1, places[key].end(2) - 1, text.encode()
        else:
            yield end, end, f' {key}="{text}"'.encode()


def _first_child(content: bytes, parent: _Element, text: str) -> Edit:
    tag = _opening(content, parent)
    if tag[2]:
        return tag.start(2), tag.end(), f">{text}</{parent.tag}>".encode()
    following = content[tag.end() : tag.end() + 200]
    indent = following[: len(following) - len(following.lstrip())]
    return tag.end(), tag.end(), indent + text.encode()


def _opening(content: bytes, element: _Element) -> re.Match[bytes]:
    if tag := _TAG.match(content, element.start):
        return tag
    raise InputError("cannot be edited in place. Save it as UTF-8, without XML entities.")


def _new(tag: str, numbers: Mapping[str, ArrayLike]) -> str:
    attributes = "".join(f' {key}="{_words(value)}"' for key, value in numbers.items())
    return f"<{tag}{attributes}/>"


def _words(value: ArrayLike) -> str:
    return " ".join(f"{number + 0.0:.12g}" for number in np.ravel(value))
