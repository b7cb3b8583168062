"""What a runner may ask of a part of the loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from poise.core.messages import Message


@dataclass(frozen=True)
class Health:
    """What a component has to say about itself since it was last asked."""

    values: Mapping[str, str | float] = field(default_factory=dict)
    warning: str = ""
    error: str = ""


class Component:
    """Takes a time and messages, and returns messages. It reads no clock and never sleeps."""

    @property
    def busy(self) -> bool:
        """Whether it needs more ticks to finish switching motors on or off."""
        return False

    def receive(self, t: float, message: Message) -> Sequence[Message]:
        """Return the answer to `message`, which arrived at `t`.

        Raises `InputError`, and changes nothing, if the message is refused.
        """
        return ()

    def sense(self) -> None:
        """Read any devices ahead of `tick`, so that its time is from after the wait for them."""

    def tick(self, t: float) -> Sequence[Message]:
        """Return what a clocked component sends at the start of a beat."""
        return ()

    def health(self) -> Health:
        return Health()

    def close(self) -> None:
        """Leave the robot safe and release what the component holds."""
