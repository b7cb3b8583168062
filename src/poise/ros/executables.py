"""What the executables of `poise_bringup` run. Both take a task and the options of `poise up`."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from poise.core.errors import InputError, unknown_name
from poise.ros.environment import prepare, ros_prefix

if TYPE_CHECKING:
    from poise.loop.wiring import Setup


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
    """Check the task, and print the name of each node that a launch file must start for it."""
    _setup(_parser("graph").parse_args())
    from poise.loop.wiring import PARTS

    print(*(part.name for part in PARTS))


def node() -> None:
    """Run one part of the loop as a node."""
    parent = os.getppid()
    parser = _parser("node")
    parser.add_argument("--part", required=True, help="a name that `graph` prints")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[])
    options = parser.parse_args()
    from poise.loop.wiring import PARTS
    from poise.ros.announce import announcing
    from poise.ros.serve import serve

    parts = {part.name: part for part in PARTS}
    if options.part not in parts:
        raise InputError(unknown_name("part", options.part, parts))
    part = announcing(parts[options.part])
    serve(part, _setup(options), ["--ros-args", *options.ros_args], parent)


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(name)
    parser.add_argument("task", help="a bundled task's name, or a task file")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seed", type=_seed, default=0)
    parser.add_argument("--controller", choices=("mpc", "lqr"), default="mpc")
    parser.add_argument("--gui", type=str.lower, choices=("true", "false"), default="false")
    return parser


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 0 or more")
    return int(text)


def _setup(options: argparse.Namespace) -> "Setup":
    from poise.loop.wiring import Setup
    from poise.tasks.task import load_task

    task = load_task(options.task, options.set)
    return Setup(task, options.seed, options.controller, options.gui == "true")
