"""How well and how quickly `poise fit` identifies real and simulated robots.

python benchmarks/fit.py [real] [simulated] [long]

The real robots need POISE_TEST_DATA.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from robots import example_urdf

import poise
from poise.fitting.log import Log
from poise.logs.writing import write_log
from poise.model.regressor import linear_parameters, regressor

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import laboratory

POISE = Path(sys.executable).with_name("poise")
WRONG = ["simulator.mass_error=0.3", "simulator.friction=0.5", "simulator.effort_noise=0.05"]
NOISY = ["sensors={position_noise: 1e-3, velocity_noise: 0.02}"]


def real(folder):
    data = Path(os.environ["POISE_TEST_DATA"])
    runs, columns = [laboratory.run(data, k) for k in (3, 5)], laboratory.DOUBLE_COLUMNS
    errors = [laboratory.error_of(laboratory.laboratory_model, [path]) for path in runs]
    print("The laboratory's model leaves {:.4f} and {:.4f} N·m.".format(*errors))
    for label, attributes in (("Masses", "value"), ("Masses and inertias", "value|i[xyz]{2}")):
        task = laboratory.halved_task(data, "double", folder, attributes)
        robot = poise.fit(task, runs, columns=columns).robot
        outer, inner = laboratory.lumped_terms(robot)
        print(f"{label} halved. The double pendulum, as a ratio to the laboratory's model:")
        print(
            f"  70% of both runs, the rest: {laboratory.ratio_to_laboratory(robot, runs, 0.7):.2f}"
        )
        print(f"    m2·r2 {outer / 0.181:.2f}, m1·r1 + m2·l1 {inner / 0.241:.2f}")
        for share, judge_on in (("all", runs[1:]), ("70%", [])):
            robot = poise.fit(task, runs[0], judge_on=judge_on, columns=columns).robot
            print(f"  {share} of 03, on 05: {laboratory.ratio_to_laboratory(robot, runs[1:]):.2f}")
        task = laboratory.halved_task(data, "simple", folder, attributes)
        logs = sorted((data / "data" / "logs").glob("simple_pendulum_*.csv"))
        for chosen in (logs[:1], logs[1:], logs):
            fit = poise.fit(task, chosen, columns=laboratory.SIMPLE_COLUMNS)
            moment = abs(fit.robot.gravity([np.pi / 2])[0]) / 9.81
            print(
                f"  {' and '.join(path.stem for path in chosen)}: m·c {moment:.3f} (0.304), "
                f"error {fit.unseen.before:.3f} to {fit.unseen.after:.3f}"
            )


def simulated(folder):
    ur5 = example_urdf("ur_description/urdf/ur5_robot.urdf")
    panda = example_urdf("panda_description/urdf/panda.urdf")
    robots = {
        "arm": [],
        "UR5": [
            f"robot.urdf={ur5}",
            "start.position={shoulder_lift_joint: -1.2, elbow_joint: 1.4}",
            "goal.frame=tool0",
        ],
        "Panda": [
            f"robot={{urdf: {panda}, locked: {{panda_finger_joint1: 0}}}}",
            "start.position={panda_joint4: -1.8, panda_joint6: 1.8}",
            "goal.frame=panda_hand",
        ],
    }
    for name, overrides in robots.items():
        for seed in range(3):
            log, out = folder / f"{name}{seed}.csv", folder / f"{name}{seed}"
            task = ["arm_reach", *(f"--set={each}" for each in overrides + NOISY)]
            wrong = [f"--set={each}" for each in WRONG]
            fault = command("excite", *task, *wrong, "--seed", seed, "--out", log)[0]["reason"]
            if fault:
                print(f"While {name} was excited, {fault}.")
            report = command("fit", *task, log, "--out", out)[0]
            before, after = report["error_before"], report["error_after"]
            print(f"{name}, seed {seed}: {before:.3f} to {after:.4f} N·m, 1/{before / after:.0f}")


def write_long_logs(folder):
    task = poise.load_task("arm_reach")
    robot, rng = task.robot.with_parameters(), np.random.default_rng(0)
    theta = 1.3 * linear_parameters(robot)
    speeds, phases = rng.uniform(1, 6, (3, 1, 7)), rng.uniform(0, 6, (3, 1, 7))
    rows = []
    for t in np.arange(600_000).reshape(-1, 2000, 1) / 1000:
        q, v, a = (
            np.sum(0.3 * speeds**k * np.sin(speeds * t + phases + k * np.pi / 2), axis=0)
            for k in range(3)
        )
        rows.append(np.hstack([t, q, v, regressor(robot, q, v, a) @ theta]))
    table = np.vstack(rows)
    table += rng.normal(0, np.repeat([0, 1e-4, 0.005, 0.1], [1, 7, 7, 7]), table.shape)
    for minutes in (1, 10):
        t, q, v, u = np.split(table[: 60_000 * minutes], [1, 8, 15], axis=1)
        log = Log(t[:, 0], q, v, t[:, 0], u)
        write_log(folder / f"{minutes}.csv", log, robot, task.settings.sensors)


def long(folder):
    # A child's peak memory starts at its parent's, so the parent stays small.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(write_long_logs, [folder])
    seconds = []
    # The first run fills the cache.
    for minutes in (1, 1, 10):
        path = folder / f"{minutes}.csv"
        report, wall, usage = command(
            "fit", "arm_reach", path, "--out", folder / "long", "--overwrite"
        )
        seconds.append(wall)
        print(
            f"{minutes} min, {path.stat().st_size / 1e6:.0f} MB: {wall:.1f} s "
            f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1e3:.0f} MB, "
            f"error {report['error_before']:.3f} to {report['error_after']:.4f}"
        )
    print(f"Ten times the log takes {seconds[2] / seconds[1]:.1f} times the time.")


def command(*arguments):
    """Return a command's report, its seconds, and what it used."""
    began = time.perf_counter()
    with subprocess.Popen([POISE, *map(str, arguments), "--json"], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if not output:
        sys.exit(f"poise {arguments[0]} failed with status {status}.")
    return json.loads(output), time.perf_counter() - began, usage


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, simulated, long)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as place:
            parts[name](Path(place))
