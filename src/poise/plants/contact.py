"""Keeps the block's edges sharp while the robot strikes them and slides over them."""

from collections.abc import Callable

from poise.plants.block import Block
from poise.plants.client import pybullet

_IMPACT = 4e-5
"""Metres by which a step may deepen an overlap. A link that sinks further past an edge than it
overlaps it is pushed out sideways, as if by a chamfer of that size."""
_PARTS = 32
_RECOVERY = 0.08
"""The share of an overlap that is pushed out in a step."""
_FIXED = 2
"""PyBullet's collision group for things that do not move."""


class Contact:
    """A block in the `client` of `robot`, whose physics steps take `step` seconds."""

    def __init__(self, client: int, robot: int, block: Block, step: float) -> None:
        self._client, self._robot, self._step = client, robot, step
        # PyBullet multiplies the coefficients of two things that touch.
        own = pybullet.getDynamicsInfo(robot, -1, client)[1]
        self.block = block.load(client, block.hole.friction / own)
        self._divide(1)
        self._depth = 0.0
        self.deepest = 0.0
        """The greatest overlap after any step, in metres."""

    def step(self, integrate: Callable[[], None], undo: Callable[[], None]) -> None:
        """Take one step. If it ends in an impact, take it again in small parts."""
        before = self._depth
        self._advance(integrate)
        if self._depth > before + _IMPACT:
            undo()
            self._divide(_PARTS)
            for _ in range(_PARTS):
                self._advance(integrate)
                self.deepest = max(self.deepest, self._depth)
            self._divide(1)
        self.deepest = max(self.deepest, self._depth)

    def _advance(self, integrate: Callable[[], None]) -> None:
        # This forgets the last step's contacts, which would hold a link a millimetre past an edge.
        pybullet.setCollisionFilterGroupMask(self.block, -1, _FIXED, ~_FIXED, self._client)
        integrate()
        # The solver's own contact points are from before the step.
        points = pybullet.getClosestPoints(
            self._robot, self.block, 0.0, physicsClientId=self._client
        )
        self._depth = max([0.0, *(-point[8] for point in points)])

    def _divide(self, parts: int) -> None:
        """Shorten the step, and keep the speed at which an overlap is pushed out."""
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self._step / parts,
            contactERP=_RECOVERY / parts,
            physicsClientId=self._client,
        )
