"""Finds links whose inertia no body could have."""

from collections.abc import Iterator

import numpy as np

from poise.advice.finding import Finding
from poise.model.bodies import ROOT, lump
from poise.model.envelope import size_of
from poise.model.robot import Robot
from poise.model.tree import Link, Tree

_ROUNDING = 0.01
# Less than this share of its body's inertia is a placeholder, on a link that is only a frame.
_NEGLIGIBLE = 0.01
_LEAST_SIZE = 0.5


def impossible_inertias(tree: Tree) -> Iterator[Finding]:
    """Yield one finding for each faulty link that turns. Nothing feels the others' inertia."""
    bodies, frames = lump(tree)
    turns = {ROOT: False}
    for index, body in enumerate(bodies):
        turns[index] = turns[body.parent] or body.joint.kind != "prismatic"
    size = max(size_of(Robot(tree)), _LEAST_SIZE)
    for name, (index, _) in frames.items():
        link = tree.links[name]
        felt = turns[index] and link.inertia.trace() > _NEGLIGIBLE * bodies[index].inertia.trace()
        if felt and (fault := _fault(link, size)):
            yield Finding(
                "inertia",
                f"link '{name}' has an impossible inertia: {fault}.",
                f"Correct its <inertial> in {tree.path.name}, in kg and kg·m² about the centre of "
                "mass, or let `poise fit` find it from a log.",
            )


def _fault(link: Link, size: float) -> str:
    least, middle, most = np.linalg.eigvalsh(link.inertia)
    if most > (1 + _ROUNDING) * (least + middle):
        return (
            f"its principal moments {least:.3g}, {middle:.3g} and {most:.3g} break the triangle "
            "inequality, by which none is more than the other two together"
        )
    if not link.mass:
        return f"it has a moment of {most:.3g} kg·m² and no mass"
    if (radius := np.sqrt(most / link.mass)) > 2 * size:
        return (
            f"for a moment of {most:.3g} kg·m², its {link.mass:.3g} kg would lie {radius:.3g} m "
            "from its centre, far outside the robot"
        )
    return ""
