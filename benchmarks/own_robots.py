"""Other people's arms: `poise init`, then `poise run` to random goals, with nothing tuned.

python benchmarks/own_robots.py [--goals 10] [--seed 0] [--any-pose] [ARM ...]

Pinocchio draws each goal: the tool's position in a pose from anywhere in the joints' range that the
motors can hold against gravity. With --any-pose they need not be able to.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pinocchio as pin
from robots import example_urdf

ARMS = ["panda", "ur3_robot", "ur5_robot", "so100", "bravo7_no_ee", "kinova", "xarm7", "z1"]


def poise(*arguments):
    command = [sys.executable, "-m", "poise.cli", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def goals(urdf, settings, seed, any_pose):
    """Yield points without end."""
    model = pin.buildModelFromUrdf(str(urdf))
    data, frame = model.createData(), model.getFrameId(settings["goal"]["frame"], pin.BODY)
    low, high = np.full(model.nv, -np.pi), np.full(model.nv, np.pi)
    for name, joint in list(zip(model.names, model.joints, strict=True))[1:]:
        if (locked := settings["robot"].get("locked", {}).get(name)) is not None:
            low[joint.idx_v] = high[joint.idx_v] = locked
        elif joint.nq == 1:
            low[joint.idx_v] = model.lowerPositionLimit[joint.idx_q]
            high[joint.idx_v] = model.upperPositionLimit[joint.idx_q]
    random = np.random.default_rng(seed)
    while True:
        q = pin.integrate(model, pin.neutral(model), random.uniform(low, high))
        weight = np.abs(pin.computeGeneralizedGravity(model, data, q))
        if any_pose or (weight <= model.effortLimit).all():
            pin.framesForwardKinematics(model, data, q)
            yield data.oMf[frame].translation.tolist()


def main(arms, count, seed, any_pose):
    for arm in arms:
        (urdf,) = example_urdf("").rglob(f"{arm}.urdf")
        with tempfile.TemporaryDirectory() as folder:
            task = Path(folder, "task.yaml")
            points = goals(urdf, poise("init", urdf, "--out", task)["settings"], seed, any_pose)
            example, problems = poise("run", task), poise("check", task)["problems"]
            changes = [f"goal.xyz={next(points)}" for _ in range(count)]
            results = [poise("run", task, "--set", change) for change in changes]
            distances = [1000 * result["distance"] for result in results]
            print(
                f"{arm:14} {sum(result['success'] for result in results):3} of {count} succeed, "
                f"{sum(distance <= 5 for distance in distances)} end within 5 mm, at worst "
                f"{max(distances):.2f} mm. As written: {example['reason'] or 'success'}, "
                f"{len(problems)} problems.",
                flush=True,
            )
            for change, result in zip(changes, results, strict=True):
                if not result["success"]:
                    found = poise("check", task, "--set", change)["problems"]
                    print(f"    {change}: {result['reason']}")
                    print(f"        check: {found[0]['problem'] if found else 'nothing'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arms", nargs="*", default=ARMS, help="URDFs of example-robot-data")
    parser.add_argument("--goals", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--any-pose", action="store_true", help="also poses too heavy to hold")
    arguments = parser.parse_args()
    main(arguments.arms, arguments.goals, arguments.seed, arguments.any_pose)
