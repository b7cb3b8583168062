"""The `ros2_control` driver's keys, and the namespace in which its topics lie."""

from collections.abc import Sequence
from contextvars import ContextVar

from poise.core.errors import InputError, unknown_name
from poise.core.settings import Settings
from poise.hardware.driver import Axis

NAMESPACE = ContextVar("NAMESPACE", default="")
"""Of relative topics. A process sets it before it connects."""


class Ros2ControlOptions(Settings):
    command_topic: str
    """Where a forward command controller for efforts listens."""
    joints: tuple[str, ...] | None = None
    """That controller's `joints` parameter. By default the driven joints, in the URDF's order."""
    state_topic: str = "joint_states"

    def ordered(self, axes: Sequence[Axis]) -> list[str]:
        """Return the driven joints in the order of a command, or raise `InputError`."""
        driven = [axis.joint for axis in axes if axis.driven]
        if self.joints is None:
            return driven
        for name in self.joints:
            if name not in driven:
                raise InputError(
                    f"hardware.joints: {unknown_name('driven joint', name, driven)} "
                    "Give any other joint a controller of its own."
                )
        if sorted(self.joints) != sorted(driven):
            raise InputError(
                f"hardware.joints: name each of {', '.join(driven)} once, in the order of the "
                "controller's `joints` parameter."
            )
        return list(self.joints)
