"""Turns a URDF or xacro file into plain URDF elements."""

import io
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from poise.core.errors import InputError, unknown_name
from poise.core.files import read_bytes
from poise.model.packages import PACKAGE_SCHEME, find_package, missing_package

MAX_BYTES = 5_000_000
MAX_DEPTH = 50


def read_document(path: Path, xacro_args: Mapping[str, str]) -> Element:
    """Return the <robot> element of `path`, with any xacro expanded, whatever the file's ending."""
    content = read_bytes(path, MAX_BYTES)
    robot = _parse(content)
    if any(map(_needs_xacro, robot.iter())):
        robot = _parse(_expand(content, path, xacro_args))
    if robot.tag != "robot":
        raise InputError(f"the top element is <{robot.tag}>, not <robot>. Give a URDF or xacro.")
    return robot


def is_plain(content: bytes) -> bool:
    """Return whether this XML is read as it stands, with no xacro to evaluate."""
    return not any(map(_needs_xacro, _parse(content).iter()))


def _parse(content: bytes) -> Element:
    try:
        robot = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"is not valid XML: {error}. Mend it, or give a URDF file.") from None
    default_namespace = robot.tag[: robot.tag.find("}") + 1]
    level = [robot]
    for _ in range(MAX_DEPTH):
        for element in level:
            element.tag = element.tag.removeprefix(default_namespace)
        level = [child for element in level for child in element]
    if level:
        raise InputError(f"nests elements more than {MAX_DEPTH} deep. Is it the right file?")
    return robot


def _needs_xacro(element: Element) -> bool:
    namespace = element.tag.rpartition("}")[0]
    values = element.attrib.values()
    return "xacro" in namespace or any("${" in value or "$(" in value for value in values)


class _Arguments(dict[str, str]):
    """Notes which arguments a file declares or uses, as xacro ignores the others."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return super().__getitem__(name)


def _expand(content: bytes, path: Path, xacro_args: Mapping[str, str]) -> bytes:
    # Imported here because a plain URDF should not pay for it at start-up.
    import xacro
    from xacro import substitution_args

    def find(name: str) -> str:
        # An absent package matters only if a file in it is opened.
        return str(find_package(name, path.parent) or PACKAGE_SCHEME + name)

    arguments = _Arguments(xacro_args)
    # xacro has no hook for $(find), and its own needs a ROS installation.
    original, substitution_args._eval_find = substitution_args._eval_find, find
    try:
        xacro.init_stacks(str(path))
        document = xacro.parse(io.BytesIO(content))
        xacro.process_doc(document, mappings=arguments)
    except Exception as error:  # A xacro file evaluates Python, so it can raise anything.
        raise InputError(f"xacro: {_explain(error)}") from None
    finally:
        substitution_args._eval_find = original
    for name in set(xacro_args) - arguments.asked:
        raise InputError(
            f"robot.xacro_args: {unknown_name('argument', name, sorted(arguments.asked))}"
        )
    return bytes(document.toxml(encoding="utf-8"))


def _explain(error: Exception) -> str:
    text = " ".join(str(error).split())
    if "recursion" in text:
        return "a macro or an include calls itself without end. Break the cycle."
    if PACKAGE_SCHEME in text:
        return missing_package(text)
    if "Undefined substitution argument" in text:
        return f"{text}. Give it under robot.xacro_args."
    return f"{text}. Mend the file, or its robot.xacro_args."
