"""A task with every file that it needs, for a process that has none of them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from poise.loop.wiring import Setup
from poise.model.packages import is_file, locate
from poise.model.tree import Tree
from poise.plants.settings import read_scene
from poise.recording.manifest import describe, parse, unpack
from poise.tasks.learned import FILE, Learned
from poise.tasks.reading import read_settings
from poise.tasks.schema import TaskSettings
from poise.tasks.task import Task


@dataclass(frozen=True)
class Parcel:
    manifest: str
    meshes: dict[str, bytes]
    """By the names that the manifest's URDFs give them."""

    @classmethod
    def of(cls, task: Task) -> "Parcel":
        manifest, meshes = parse(describe(Setup(task), "lockstep", {})), dict[str, bytes]()
        manifest.urdf = _portable(task.robot.tree, meshes)
        if manifest.simulator_urdf:
            manifest.simulator_urdf = _portable(task.simulated_tree, meshes)
        if task.scene:
            manifest.scene = _portable(read_scene(task.scene), meshes)
        return cls(manifest.model_dump_json(), meshes)

    def unpack(self, folder: Path) -> Path:
        """Return the task's file, written into `folder` with the files that it names."""
        for name, content in self.meshes.items():
            (folder / name).write_bytes(content)
        return unpack(parse(self.manifest), folder)

    def build(self, folder: Path) -> Task:
        """Return the task, with its learned model and policy."""
        path, stored = self.unpack(folder), parse(self.manifest).learned
        learned = Learned.from_bytes(stored) if stored else None
        return Task(read_settings(path, TaskSettings, ()), path, learned)

    def identity(self) -> dict[str, Any]:
        """Return the task's name and keys, with a digest of each file in place of its path."""
        manifest = parse(self.manifest)
        settings = manifest.settings.model_dump(mode="json")
        settings["robot"]["urdf"] = digest(manifest.urdf)
        for key, text in (("urdf", manifest.simulator_urdf), ("scene", manifest.scene)):
            settings["simulator"][key] = text and digest(text)
        for i, text in manifest.residuals.items():
            term = settings["cost"][i]
            term["function"] = f"{term['function'].rpartition(':')[2]} in {digest(text)}"
        return {"the task": manifest.task, **settings}


@dataclass(frozen=True)
class Copy:
    """Of a file or a folder that an option names."""

    name: str
    files: dict[str, bytes]
    """By their paths from its parent."""

    @classmethod
    def of(cls, path: Path) -> "Copy":
        path = path.resolve()
        # Of a run's folder only the result is ever read.
        found = [path / FILE] if is_file(path / FILE) else [path, *sorted(path.rglob("*"))]
        files = {str(f.relative_to(path.parent)): f.read_bytes() for f in found if is_file(f)}
        return cls(path.name, files)

    def unpack(self, folder: Path) -> Path:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / self.name


def digest(content: str | bytes) -> str:
    """Return words that tell this content from any other."""
    return f"the file with the SHA-256 {_hash(content)}…"


def _hash(content: str | bytes) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


def _portable(tree: Tree, meshes: dict[str, bytes]) -> str:
    """Return the tree's URDF, with its meshes added to `meshes` and named by their content."""
    robot = ElementTree.fromstring(tree.description)
    for tag in ("collision", "visual"):
        for mesh in robot.iterfind(f"link/{tag}/geometry/mesh[@filename]"):
            path = locate(mesh.attrib["filename"].strip(), tree.path.parent)
            if path and is_file(path):
                # Without a window, all that counts of a visual is that it is there.
                content = path.read_bytes() if tag == "collision" else b""
                mesh.set("filename", name := _hash(content) + path.resolve().suffix)
                meshes[name] = content
    return ElementTree.tostring(robot, encoding="unicode")
