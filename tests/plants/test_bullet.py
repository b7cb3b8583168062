"""The plant's motors, sensors and disturbances."""

import os
import subprocess
import sys

import numpy as np
import pytest

from poise.core.errors import InputError
from urdf_text import LIMIT, chain, joint, link, write_robot

BLOCK = {"locked": {"hinge": 0}, "damping": 0}
"""Makes the cart-pole a free block of 1 kg."""
BENT = [0.3, 0.8, -0.4, 1.1, 0.5, -0.7, 0.2]


def speed_after(plant, time, effort=0.0):
    plant.apply([effort])
    plant.advance_to(time)
    return plant.true_state()[1]


def test_the_motor_clips_and_reports_what_it_gives(simulate):
    plant = simulate("cartpole", sensors={"effort_scale": 2, "velocity": False})
    plant.apply([-99.0])
    reading = plant.measure(7.0)
    assert (reading.stamp, reading.names) == (7.0, ("slider", "hinge"))
    assert (reading.effort.tolist(), reading.velocity.size) == ([-5, 0], 0)
    assert speed_after(simulate("cartpole", robot=BLOCK), 0.1, 99) == pytest.approx(1)
    with pytest.raises(InputError, match="finite"):
        plant.apply([np.nan])


@pytest.mark.parametrize(("period", "step"), [(0.007, 1e-3), (0.001, 2.5e-4), (1 / 30, 1 / 1020)])
def test_steps_divide_the_period_and_time_goes_to_the_nearest(simulate, period, step):
    plant = simulate("pendulum", options={"period": period})
    for time in (10.6 * step, 0.0):
        plant.advance_to(time)
        assert plant.time == pytest.approx(11 * step)


def test_a_measurement_is_as_old_as_the_delay(simulate):
    plant = simulate("pendulum", 1.0, sensors={"delay": 0.02})
    states = [plant.true_state()] * 2
    for k in range(6):
        plant.advance_to(0.01 * k)
        states.append(plant.true_state())
        reading = plant.measure(plant.time)
        assert [*reading.position, *reading.velocity] == states[-3].tolist()


def test_sensor_noise_has_the_stated_size(simulate):
    plant = simulate("pendulum", sensors={"position_noise": 0.1, "velocity_noise": 2})
    readings = [plant.measure(0) for _ in range(2000)]
    spread = np.std([[*each.position, *each.velocity] for each in readings], axis=0)
    # Three standard errors of 2,000 samples.
    assert spread == pytest.approx([0.1, 2], rel=0.05)


def test_effort_noise_is_drawn_once_a_period(simulate):
    plant = simulate("cartpole", robot=BLOCK | {"position_limit": [-1e5, 1e5]}, effort_noise=0.5)
    speeds = [speed_after(plant, 0.005 * k) for k in range(1001)]
    first, second = (np.diff(speeds) / 0.005).reshape(-1, 2).T
    np.testing.assert_allclose(first, second, atol=1e-9)
    assert first.std() == pytest.approx(0.5, rel=0.1)


def test_the_seed_alone_decides_an_episode(simulate):
    def episode(seed, stops):
        plant = simulate("cartpole", options={"seed": seed}, effort_noise=1, mass_error=0.1)
        for time in np.linspace(0, 0.1, stops):
            plant.measure(time)
            plant.advance_to(time)
        return plant.true_state().tolist()

    seed = np.random.SeedSequence(1)
    assert episode(seed, 2) == episode(seed, 17) != episode(2, 2)


@pytest.mark.parametrize(
    ("changes", "mass"),
    [({"mass_scale": 2}, 2), ({"mass_scale": {"pole": 3}}, 2), ({"payload": 3}, 4)],
)
def test_masses_change_the_acceleration(simulate, changes, mass):
    plant = simulate("cartpole", robot=BLOCK, **changes)
    assert speed_after(plant, 0.1, 10) == pytest.approx(1 / mass)


def test_mass_error_takes_each_link_up_or_down(simulate):
    plants = [
        simulate("cartpole", robot=BLOCK, options={"seed": seed}, mass_error=0.1)
        for seed in range(12)
    ]
    assert {round(1 / speed_after(plant, 0.1, 10), 6) for plant in plants} == {0.9, 1, 1.1}


def test_friction_is_replaced(simulate):
    plant = simulate("cartpole", robot=BLOCK | {"friction": 1}, friction={"slider": 4})
    assert -speed_after(plant, 0.1, 10) + speed_after(plant, 0.2, 10) == pytest.approx(0.6, 0.01)


@pytest.mark.parametrize(
    "push", [{"joint": "slider", "effort": 40}, {"frame": "pole", "force": [40, 7, 9]}]
)
def test_a_push_gives_its_exact_impulse(simulate, push):
    plant = simulate("cartpole", robot=BLOCK, pushes=[{"time": 0.0503, "duration": 0.0125} | push])
    assert speed_after(plant, 0.05) == pytest.approx(0, abs=1e-12)
    assert speed_after(plant, 0.1) == pytest.approx(0.5)


def test_a_shove_acts_on_the_centre_of_mass_for_a_tenth_of_a_second(simulate):
    block = simulate("cartpole", robot=BLOCK)
    block.shove("pole", [5, 1, 2])
    assert speed_after(block, 0.3) == pytest.approx(0.5)
    # As much as its weight, upwards: the pendulum floats.
    pendulum = simulate("pendulum", 1.0)
    pendulum.shove("pole", [0, 0, 1.1 * 9.81])
    assert speed_after(pendulum, 0.1) == pytest.approx(0, abs=1e-5)
    assert speed_after(pendulum, 0.2) < -0.5


@pytest.mark.parametrize(
    ("frame", "force", "words"),
    [("pol", [1, 0, 0], "'pole'"), ("pole", [np.nan, 0, 0], "finite"), ("pole", [1e9] * 3, "most")],
)
def test_a_bad_shove_is_refused(simulate, frame, force, words):
    with pytest.raises(InputError, match=words):
        simulate("pendulum").shove(frame, force)


def test_added_gravity_holds_the_links_but_not_the_payload(simulate):
    lift = {"time": 0, "duration": 1, "frame": "tool", "force": [0, 0, 9.81]}
    plants = [
        simulate("arm", BENT, adds_gravity=True, **changes)
        for changes in ({"mass_scale": 1.2}, {"payload": 1}, {"payload": 1, "pushes": [lift]})
    ]
    for plant in plants:
        plant.advance_to(0.1)
    bare, loaded, lifted = (plant.extremes()[2].max() for plant in plants)
    assert max(bare, lifted) < 1e-9
    assert loaded > 0.1


def test_a_placed_payload_acts_at_its_place(simulate):
    # 1.1 kg opposite the pendulum's own centre of mass balances it.
    payload = {"mass": 1.1, "frame": "pole", "xyz": [0, 0, 0.5 / 1.1]}
    plant = simulate("pendulum", 1.0, options={"tool": "base"}, payload=payload)
    assert speed_after(plant, 0.1) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("armature", [0, 1])
def test_a_payload_weighs_only_while_it_is_carried(simulate, armature):
    payload = {"mass": 3, "time": 0.1, "until": 0.2}
    plant = simulate("cartpole", robot=BLOCK | {"armature": armature}, payload=payload)
    gains = np.diff([0, *(speed_after(plant, time, 10) for time in (0.1, 0.2, 0.3))])
    assert gains == pytest.approx(1 / (armature + np.array([1, 4, 1])))
    assert plant.true_state()[0] > 0.9 * 0.25 * gains[0]


def test_added_gravity_holds_the_links_before_a_payload_is_picked_up(simulate):
    plant = simulate("arm", BENT, adds_gravity=True, payload={"mass": 1, "time": 0.1})
    plant.advance_to(0.1)
    assert plant.extremes()[2].max() < 1e-9
    plant.advance_to(0.2)
    assert plant.extremes()[2].max() > 0.1


def test_extremes_see_every_step(simulate):
    plant, stepped = (simulate("pendulum", 1.0) for _ in range(2))
    plant.advance_to(1.5)
    states = []
    for k in range(1501):
        stepped.advance_to(k / 1000)
        states.append(stepped.true_state())
    q, v = np.transpose(states)
    assert np.ravel(plant.extremes()).tolist() == [q.min(), q.max(), abs(v).max()]


def test_closing_one_plant_leaves_the_next_alone(simulate):
    first = simulate("pendulum")
    first.close()
    second = simulate("cartpole", robot=BLOCK)
    first.close()
    assert speed_after(second, 0.1, 10) == pytest.approx(1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mass_scale": {"pol": 2}}, "mass_scale: unknown link 'pol'. Did you mean 'pole'"),
        ({"friction": {"x": 2}}, "friction: unknown joint"),
        ({"effort_noise": {"x": 2}}, "effort_noise: unknown joint"),
        ({"payload": {"mass": 1, "frame": "x"}}, "payload.frame: unknown link"),
        ({"pushes": [{"time": 0, "duration": 1, "joint": "x", "effort": 1}]}, "pushes.0.joint: "),
    ],
)
def test_unknown_names_are_refused_by_key(simulate, changes, message):
    with pytest.raises(InputError, match=f"^{message}"):
        simulate("cartpole", **changes)


def test_the_largest_robot_runs_and_a_larger_one_is_refused(simulate, tmp_path):
    def robot(links):
        frames = [link(f"f{i}") + joint(f"f{i}", "l1", f"f{i}", "fixed") for i in range(links - 2)]
        return write_robot(tmp_path, *chain(LIMIT), *frames)

    assert speed_after(simulate(robot(127)), 0.01, 1) > 0
    with pytest.raises(InputError, match="128 links, and the simulator takes 127"):
        simulate(robot(128))


def table(folder, top):
    box = f'<origin xyz="0 0 {top - 0.5}"/><geometry><box size="4 4 1"/></geometry>'
    parts = link("t", extra=f"<collision>{box}</collision>"), joint("j", "base", "t", "fixed")
    return write_robot(folder, *parts)


def test_an_arm_sunk_into_its_table_falls_onto_it(simulate, tmp_path):
    plant = simulate("arm", BENT, options={"scene": table(tmp_path, 0.05)})
    plant.advance_to(1.0)
    assert 0.03 < plant.frame_pose("tool")[2, 3] < 0.15


def test_a_start_inside_the_scene_is_refused(simulate, tmp_path):
    with pytest.raises(InputError, match=r"scene: link 'link1' starts 4. mm inside"):
        simulate("arm", options={"scene": table(tmp_path, 0.2)})


SCRIPT = """
import sys
from pathlib import Path
from poise.plants.settings import SimulatorSettings
assert "pybullet" not in sys.modules
from poise.core.errors import InputError
from poise.core.settings import SensorSettings
from poise.model.urdf import find_urdf, read_urdf
from poise.plants.bullet import BulletPlant
tree = read_urdf(find_urdf("pendulum", Path()))
blocks = tree, SimulatorSettings(), SensorSettings()
options = dict(start=[1], period=0.01, seed=0, tool="pole")
BulletPlant(*blocks, **options).advance_to(0.1)
try:
    BulletPlant(*blocks, **options, gui=True)
except InputError as error:
    print(str(error).partition(".")[0])
"""


def test_pybullet_prints_nothing_and_a_missing_display_is_an_input_error():
    env = {key: value for key, value in os.environ.items() if key != "DISPLAY"}
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, env=env)
    assert (result.stdout, result.stderr) == ("gui: PyBullet cannot open a window\n", "")
