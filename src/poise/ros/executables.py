"""What the executables of `poise_bringup` run. `graph` and `node` take `poise up`'s options."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from poise.core.errors import InputError
from poise.ros.environment import prepare, ros_prefix

if TYPE_CHECKING:
    from poise.loop.wiring import Setup
    from poise.ros.deployment import Deployment


def main(executable: Callable[[], None]) -> None:
    """Run `executable`; bad input ends it with one message and status 2."""
    prepare()
    try:
        ros_prefix()
        executable()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        pass


def graph() -> None:
    """Check the options, and print as JSON what a launch file must start.

    "nodes" has the arguments of `node` for each name, and "dispensable" the names of those that
    the others go on without. "companions" must end after the plant. "description" and "root" are
    the URDF and its root link; the description is null if another program publishes it, or the
    joints' states. "discovery" is the range for every process.
    """
    own = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    own.add_argument("--parts", metavar="A,B")
    own.add_argument("--fitter", type=_boolean, default=True)
    own.add_argument("--robot-from-topic", type=_boolean, default=False)
    options, arguments = own.parse_known_args()
    _parser("graph").parse_args(arguments, options)
    from poise.ros.description import description_of, override_from_topic
    from poise.ros.rigging import remappings, set_discovery

    discovery = set_discovery(options.discovery, options.hardware or options.shadow)

    if options.robot_from_topic:
        options.set.append(override_from_topic(options.namespace))
        arguments.append(f"--set={options.set[-1]}")
    setup = _setup(options)
    deployment = _deployment(options, setup, options.parts, options.fitter).rigged(setup)
    deployment.check(setup)
    tree = setup.task.robot.tree
    theirs = options.robot_from_topic or "joint_states" in remappings(setup)
    answer = {
        "nodes": {name: [*arguments, f"--part={name}"] for name in deployment.names},
        "dispensable": sorted({*deployment.dispensable, *deployment.outlived}),
        "companions": deployment.companions,
        "description": None if theirs else description_of(tree),
        "root": tree.root,
        "discovery": discovery,
    }
    print(json.dumps(answer))


def node() -> None:
    """Run one part of the loop, or the recorder, as a node."""
    parent = os.getppid()
    parser = _parser("node")
    parser.add_argument("--part", required=True, help="a name that `graph` prints")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[])
    options = parser.parse_args()
    from poise.ros.announce import announcing
    from poise.ros.deployment import RECORDER
    from poise.ros.rigging import companions, set_discovery

    set_discovery(options.discovery, options.hardware or options.shadow)
    setup = _setup(options)
    no_part = (options.part == RECORDER and options.record) or options.part in companions(setup)
    deployment = _deployment(options, setup, None if no_part else options.part)
    parts = tuple(map(announcing, deployment.parts))
    deployment = replace(deployment, parts=parts, more_arguments=options.ros_args)
    if setup.hardware:
        replace(deployment, record=None).check(setup)
    deployment.run(options.part, setup, parent)


def learn() -> None:
    """Become `poise learn`, with the interpreter that the package was built for."""
    os.execv(sys.executable, [sys.executable, "-m", "poise.cli", "learn", *sys.argv[1:]])


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(name, allow_abbrev=False)
    parser.add_argument("task", help="a bundled task's name, or a task file")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seed", type=_seed, default=0)
    parser.add_argument("--controller", choices=("mpc", "lqr", "policy"))
    parser.add_argument("--learning", type=_boolean, default=False)
    parser.add_argument("--learned", type=Path, metavar="DIR")
    parser.add_argument("--gui", type=_boolean, default=False)
    parser.add_argument("--namespace", default="")
    parser.add_argument("--record", type=Path, metavar="DIR")
    parser.add_argument("--params-file", type=Path, metavar="FILE")
    parser.add_argument("--use-sim-time", type=_boolean, default=False)
    parser.add_argument("--hardware", type=_boolean, default=False)
    parser.add_argument("--shadow", type=_boolean, default=False)
    parser.add_argument("--discovery", metavar="RANGE")
    return parser


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")
    return text.lower() == "true"


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def _setup(options: argparse.Namespace) -> "Setup":
    from poise.loop.wiring import Setup
    from poise.tasks.task import load_task

    task = load_task(options.task, options.set, options.learned)
    controller = options.controller or ("mpc" if options.learning else task.controller)
    modes = {name: getattr(options, name) for name in ("learning", "hardware", "shadow")}
    return Setup(task, options.seed, controller, options.gui, **modes)


def _deployment(
    options: argparse.Namespace, setup: "Setup", parts: str | None, fitter: bool = True
) -> "Deployment":
    from poise.ros.deployment import Deployment, parts_named

    return Deployment(
        options.namespace,
        parts_named(parts, setup, fitter),
        options.record,
        options.params_file,
        options.use_sim_time,
    )
