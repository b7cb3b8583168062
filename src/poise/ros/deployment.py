"""Which nodes run on this computer and with what ROS 2 arguments, for `poise up` and launch."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from poise.core.errors import InputError, unknown_name
from poise.core.folders import check_new_folder
from poise.core.messages import Command
from poise.loop.turns import NO_POLICY
from poise.loop.wiring import ALL_PARTS, FITTER, KNOWN_PARTS, PARTS, Part, Setup, switchable_parts
from poise.ros.control.options import NAMESPACE
from poise.ros.environment import ros_cache
from poise.ros.overrides import check_overrides
from poise.ros.recorder import HEARING, record
from poise.ros.rigging import accompany, companions, never_block, remaps
from poise.ros.serve import serve
from poise.ros.visitor import NO_LOG_FILE, absolute, arguments_for, domain, spin_until, visitor

RECORDER = "recorder"

_RECORDERS_HEAD_START = 15.0

_log = logging.getLogger(__name__)


def parts_named(names: str | None, setup: Setup, fitter: bool = True) -> tuple[Part, ...]:
    """Return the parts in a list such as "plant,tracker", or for None all that `setup` can use."""
    if names is None:
        return switchable_parts(setup, fitter)
    known = [part.name for part in KNOWN_PARTS]
    wanted = [name.strip() for name in names.split(",")]
    for name in wanted:
        if name not in known:
            raise InputError(unknown_name("part", name, known))
    parts = tuple(p for p in KNOWN_PARTS if p.name in wanted and (fitter or p is not FITTER))
    if not parts:
        raise InputError("The fitter is the only part, and it is left out. Name another part.")
    return parts


@dataclass(frozen=True)
class Deployment:
    """The nodes on this computer. Each is named after its part, or is the `RECORDER`."""

    namespace: str = ""
    parts: tuple[Part, ...] = ALL_PARTS
    record: Path | None = None
    params_file: Path | None = None
    sim_time: bool = False
    more_arguments: Sequence[str] = ()
    """Further ROS 2 arguments for every node, without --ros-args."""
    hardware: bool = False
    companions: tuple[str, ...] = ()
    """The names of the driver's own processes."""

    def rigged(self, setup: Setup) -> "Deployment":
        """Return this deployment with what a real robot adds, if `setup` has one."""
        beside = companions(setup) if any(part.clocked for part in self.parts) else ()
        return replace(self, hardware=setup.hardware, companions=tuple(beside))

    @property
    def names(self) -> list[str]:
        recorder = [RECORDER] if self.record else []
        return [*recorder, *(part.name for part in self.parts), *self.companions]

    @property
    def outlived(self) -> list[str]:
        """The nodes whose end leaves another to keep a real robot's safe action going."""
        plants = [part.name for part in self.parts if part.clocked]
        if not (self.hardware and plants):
            return []
        return [name for name in self.names if name not in plants or self.companions]

    @property
    def dispensable(self) -> list[str]:
        """The nodes that the others go on without: the robot matters more."""
        spare = [RECORDER, *(part.name for part in self.parts if part.background)]
        alone = all(part.background for part in self.parts)
        return [name for name in self.names if name in spare and (name == RECORDER or not alone)]

    @property
    def starts_by_itself(self) -> bool:
        """Whether a command is due without another computer or a lifecycle manager."""
        return set(PARTS) <= set(self.parts) and self.params_file is None

    def check(self, setup: Setup) -> None:
        """Raise `InputError` for what can be seen to be wrong before any process starts."""
        domain()
        if setup.controller == "policy" and setup.task.policy is None:
            raise InputError(f"The controller cannot be 'policy': {NO_POLICY}")
        for option, given in (("--sim-time", self.sim_time), ("--gui", setup.gui)):
            if setup.hardware and given:
                raise InputError(f"{option}: it is for the simulator. Leave it out on hardware.")
        check_overrides(self._ros_arguments(self.parts[0].name, setup), setup)
        if self.record:
            check_new_folder(self.record, "--record")

    def run(
        self, name: str, setup: Setup, parent: int, on_built: Callable[[], object] = lambda: None
    ) -> None:
        """Run the node called `name` in this process, as `serve` does."""
        arguments = self._ros_arguments(name, setup)
        if setup.hardware:
            NAMESPACE.set(self.namespace)
            never_block(keeps_robot=name in ("plant", *companions(setup)))
        if name in companions(setup):
            accompany(name, setup, self.namespace, parent, on_built)
            return
        if self.record and name == RECORDER:
            record(setup, self.record, arguments, parent, on_built)
            return
        (part,) = (part for part in self.parts if part.name == name)

        def then_wait() -> None:
            on_built()
            # The robot is held until the first command, so none of its motion goes unrecorded.
            if self.record and Command in part.outputs:
                self._await_recorder(setup)

        serve(part, setup, arguments, parent, then_wait)

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Hold the parts' names in this domain: two loops would command each other's robots."""
        namespace = absolute(self.namespace)
        refusals = {
            f"{namespace.replace('/', '.')}.{part.name}": (
                f"Another `poise up` runs the {part.name} in the namespace '{namespace}'. "
                "Stop it, or give this one another with --namespace."
            )
            for part in self.parts
        }
        if self.sim_time and any(part.clocked for part in self.parts):
            refusals[".clock"] = (
                "Another `poise up --sim-time` publishes /clock, and a domain has only one. "
                "Stop it, or give this one another ROS_DOMAIN_ID."
            )
        with ExitStack() as locks:
            for name, refusal in refusals.items():
                lock = FileLock(ros_cache() / f"domain{domain()}{name}.lock")
                try:
                    locks.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    raise InputError(refusal) from None
                except OSError as error:
                    raise InputError(
                        f"{lock.lock_file}: {error.strerror}. Make room, or set POISE_CACHE."
                    ) from None
            yield

    def _ros_arguments(self, name: str, setup: Setup) -> list[str]:
        arguments = arguments_for(self.namespace) if self.namespace else ["--ros-args"]
        if self.params_file and name != RECORDER:
            arguments += ["--params-file", str(self.params_file)]
        if self.sim_time:
            arguments += ["--param", "use_sim_time:=true"]
        if self.sim_time and any(part.clocked and part.name == name for part in self.parts):
            arguments += ["--param", "publish_clock:=true"]
        if setup.hardware:
            arguments += [NO_LOG_FILE, *remaps(setup)]
        return [*arguments, *self.more_arguments]

    def _await_recorder(self, setup: Setup) -> None:
        with visitor("waiting", self._ros_arguments(RECORDER, setup)) as node:
            topic = node.resolve_topic_name(HEARING)
            if not spin_until(node, lambda: node.count_publishers(topic), _RECORDERS_HEAD_START):
                _log.warning("The recorder does not hear the loop yet. Starting without it.")
