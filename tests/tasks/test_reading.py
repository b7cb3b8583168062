import re
from typing import Annotated, Literal

import pytest
from pydantic import Field

from poise.core.errors import InputError
from poise.core.settings import Positive, SensorSettings, Settings
from poise.model.settings import RobotSettings
from poise.plants.settings import SimulatorSettings
from poise.tasks.reading import read_settings


class Effort(Settings):
    term: Literal["effort"]
    weight: float | dict[str, float] = 1.0


class State(Settings):
    term: Literal["state", "pose"]
    target: Literal["start", "goal"] = "goal"


class Example(Settings):
    rate: Positive = 100.0
    horizon: int | None = None
    robot: RobotSettings | None = None
    sensors: SensorSettings = SensorSettings()
    simulator: SimulatorSettings = SimulatorSettings()
    cost: list[Annotated[Effort | State, Field(discriminator="term")]] | None = None


@pytest.fixture
def read(tmp_path):
    def read(content, *overrides):
        path = tmp_path / "task.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_settings(path, Example, overrides)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scalars_follow_yaml_1_2_in_any_encoding(read, encoding):
    text = (
        "rate: 50\r\nsensors: {delay: 1e-3}\r\nrobot: {urdf: 2024-01-01, locked: {1: 0, no: 010}}"
    )
    task = read(text.encode(encoding))
    assert (task.rate, task.sensors.delay, task.robot.urdf) == (50.0, 0.001, "2024-01-01")
    assert task.robot.locked == {"1": 0, "no": 10}


def test_overrides_set_create_append_and_remove(read):
    task = read(
        "rate: 5\ncost: [{term: state}, &a {term: effort}, *a]",
        "rate=null",
        "cost.1.weight={a: 1e-2}",
        "cost.3.term=pose",
        "cost.0=null",
        "sensors.velocity=false",
        "simulator.pushes.0={time: 0, duration: 1, joint: a=b, effort: 2}",
    )
    assert (task.rate, task.sensors.velocity, task.robot) == (100, False, None)
    assert task.simulator.pushes[0].joint == "a=b"
    assert [getattr(term, "weight", None) for term in task.cost] == [{"a": 0.01}, 1, None]


ALIASES = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9))
FAULTS = {
    "rat: 1": "rat: unknown key 'rat'. Did you mean 'rate'?",
    "robot: {urfd: a}": "robot.urfd: unknown key 'urfd'. Did you mean 'urdf'?",
    "robot: {}": "robot.urdf: is required",
    "sensors:": "sensors: write a block of keys, not nothing.",
    "rate: 0": "rate: must be greater than 0, not 0.",
    "rate: .nan": "rate: must be a finite number",
    "rate: 1,5": "rate: write a number, not '1,5'.",
    "rate: true": "rate: write a number, not true.",
    "horizon: 2.5": "horizon: write a whole number, not 2.5.",
    "cost: [{term: effort, wieght: 1}]": "cost.0.wieght: unknown key 'wieght'. Did you mean 'wei",
    "cost: [{term: efort}]": "cost.0.term: unknown term 'efort'. Did you mean 'effort'?",
    "cost: [{weight: 1}]": "cost.0.term: is required",
    "cost: [effort]": "cost.0: write a block of keys",
    "cost: [{term: pose, target: gaol}]": "cost.0.target: unknown value 'gaol'. Did you mean 'goal",
    "cost: [{term: effort, weight: [1]}]": "cost.0.weight: write a number or a block of 'name: v",
    "cost: [{term: effort, weight: {float: x}}]": "cost.0.weight.float: write a number, not 'x'.",
    "cost: [{term: effort, weight: {a: false}}]": "cost.0.weight.a: write a number, not false.",
    "robot: {urdf: a, damping: -1}": "robot.damping: must be greater than or equal to 0",
    "robot: {urdf: a, damping: {j: -1}}": "robot.damping.j: must be greater than or equal to 0",
    "robot: {urdf: a, position_limit: [2, 1]}": "robot.position_limit: write [lower, upper], with",
    "robot: {urdf: a, position_limit: {j: [1]}}": "robot.position_limit.j: the list [1] is too sh",
    "robot: {urdf: a, position_limit: [1, 2, 3]}": "robot.position_limit: write at most 2 entries",
    "simulator: {payload: {mas: 1}}": "simulator.payload.mas: unknown key 'mas'. Did you mean 'mas",
    "simulator: {pushes: [{time: 0, duration: 1}]}": "simulator.pushes.0: give either joint and",
    "rate: 1\nrate: 2": 'line 2: found duplicate key "rate". Keep one.',
    "sensors:\n\tdelay: 1": "line 2: YAML does not allow a tab",
    "rate: [1": "line 1: while parsing a flow sequence",
    "rate: !!float x": "is not YAML text",
    "# nothing": "is empty",
    "- rate": "does not hold a block of keys",
    b"\x89PNG\x00": "is not YAML text",
    "rate: " + "[" * 5000: "line 1: past the limit",
    "rate: &a [*a]": "line 1: past the limit",
    "a0: &a0 1\n" + ALIASES: "line 6: past the limit",
    "#" * 100_001: "is larger than the limit",
}


@pytest.mark.parametrize("content", FAULTS, ids=lambda content: repr(content[:50]))
def test_a_fault_gives_one_line_with_file_key_and_mend(read, content):
    with pytest.raises(InputError, match=rf"task\.yaml: {re.escape(FAULTS[content])}") as caught:
        read(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("rate", "write key.path=value"),
        ("rate=", "write key.path=value"),
        ("a..b=1", "write key.path=value"),
        ("rate.x=1", "rate: is a single value"),
        ("cost.5.weight=1", "cost: is a list, so '5' must be an index from 0 to 1"),
        ("rate=[", "--set rate=[: line 1"),
        ("sensors.dely=1", "sensors.dely: unknown key 'dely'. Did you mean 'delay'?"),
        ("rat=null", "nothing to remove: unknown key 'rat'. Did you mean 'rate'?"),
    ],
)
def test_a_bad_override_is_explained(read, override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read("rate: 5\ncost: [{term: effort}]", override)


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_a_missing_file_or_a_folder_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path / name))}: cannot be read"):
        read_settings(tmp_path / name, Example)
