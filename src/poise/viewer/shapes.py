"""A link's shapes as meshes that a browser can draw."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import trimesh
from trimesh.visual import ColorVisuals, TextureVisuals
from trimesh.visual.material import PBRMaterial

from poise.core.arrays import Array
from poise.model.tree import Link, Shape, Tree

_GREY = (0.72, 0.74, 0.78, 1.0)
# Rounder edges than this, in radians, are shaded as one surface.
_CREASE = 0.6


def picture_of(link: Link) -> bytes | None:
    """Return the link's visuals as a GLB file, or else its collision shapes, or else None."""
    return _glb(meshes) if (meshes := _drawn(link)) else None


def tip_of(link: Link) -> Array:
    """Return where the link's picture ends, on the line from its origin through its centre."""
    meshes, center = _drawn(link), link.center
    if not (meshes and center.any()):
        return 2 * center
    return (
        center * max(float((mesh.vertices @ center).max()) for mesh in meshes) / (center @ center)
    )


def rods_of(link: Link, tree: Tree, radius: float) -> bytes | None:
    """Return a stand-in for a link: rods to the joints that it carries, or through its centre."""
    ends = [joint.origin[:3, 3] for joint in tree.joints if joint.parent == link.name]
    rods = [
        trimesh.creation.cylinder(radius, segment=[np.zeros(3), end])
        for end in ends or [2 * link.center]
        if np.linalg.norm(end) > radius
    ]
    return _glb([_painted(rod, _GREY) for rod in rods]) if rods else None


def _drawn(link: Link) -> list[trimesh.Trimesh]:
    meshes: list[trimesh.Trimesh] = []
    for shapes in (link.visuals, link.collisions):
        for shape in () if meshes else shapes:
            # Each format's reader has errors of its own, and a bad mesh costs only its picture.
            with suppress(Exception):
                meshes += list(_meshes(shape))
    return meshes


def _meshes(shape: Shape) -> Iterator[trimesh.Trimesh]:
    pose, color = shape.origin, shape.color or _GREY
    match shape.kind:
        case "box":
            parts = [trimesh.creation.box(shape.size)]
        case "cylinder":
            parts = [trimesh.creation.cylinder(shape.size[0], shape.size[1])]
        case "sphere":
            parts = [trimesh.creation.icosphere(2, shape.size[0])]
        case "mesh":
            scene = trimesh.load_scene(str(shape.mesh))
            # COLLADA states its unit. The other formats are taken to be in metres.
            if shape.mesh and shape.mesh.suffix.lower() == ".dae" and scene.units:
                scene = scene.convert_units("meters")
            parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
            pose = pose @ np.diag([*shape.size, 1.0])
    for part in parts:
        if len(part.faces):
            part.apply_transform(pose)
            has_own = not isinstance(part.visual, ColorVisuals) or part.visual.defined
            yield part if has_own else _painted(part, color)


def _painted(mesh: trimesh.Trimesh, color: tuple[float, ...]) -> trimesh.Trimesh:
    mesh = trimesh.graph.smooth_shade(mesh, _CREASE, facet_minarea=None)
    rgba = np.clip(color, 0.0, 1.0) ** [2.2, 2.2, 2.2, 1.0]  # glTF's colours are linear.
    material = PBRMaterial(
        baseColorFactor=rgba,
        metallicFactor=0.0,
        roughnessFactor=0.6,
        alphaMode="BLEND" if rgba[3] < 1 else "OPAQUE",
    )
    mesh.visual = TextureVisuals(material=material)
    return mesh


def _glb(meshes: list[trimesh.Trimesh]) -> bytes:
    return bytes(trimesh.exchange.gltf.export_glb(trimesh.Scene(meshes), include_normals=True))
