"""Makes the README's animation from two real episodes: `python benchmarks/animation.py`.

The cart-pole swings up and is pushed, and the arm is sent from goal to goal. Each shows its plan.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from poise import load_task
from poise.core.messages import Estimate, Plan, PoseGoal, Shove
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from poise.plants.client import load_body, pybullet
from poise.plants.export import write_urdf

SECONDS, FRAME_RATE, HEIGHT, OVERSAMPLING, COLORS = 7, 20, 280, 2, 64
BLUE, AMBER, RED = (30, 130, 255), (255, 170, 20), (220, 50, 50)


class Camera:
    def __init__(self, tree, width, eye, target):
        self._client, self._size = pybullet.connect(pybullet.DIRECT), np.array([width, HEIGHT])
        self._body = load_body(self._client, write_urdf(tree, "visual"), tree.path)
        self._joints = [i for i, joint in enumerate(tree.joints) if joint.role != "fixed"]
        self._view = pybullet.computeViewMatrix(eye, target, (0, 0, 1))
        self._lens = pybullet.computeProjectionMatrixFOV(30, width / HEIGHT, 0.1, 20)

    def pixel(self, point):
        view, lens = (np.reshape(each, (4, 4)) for each in (self._view, self._lens))
        x, y, _, w = np.r_[point, 1] @ view @ lens
        return tuple(OVERSAMPLING * self._size * [1 + x / w, 1 - y / w] / 2)

    def picture(self, q, plan, goal, push):
        for joint, position in zip(self._joints, q, strict=True):
            pybullet.resetJointState(self._body, joint, position, physicsClientId=self._client)
        width, height, rgba, _, _ = pybullet.getCameraImage(
            *(OVERSAMPLING * self._size).tolist(),
            self._view,
            self._lens,
            lightDirection=(1, -2, 2),
            physicsClientId=self._client,
        )
        image = Image.fromarray(np.asarray(rgba, np.uint8).reshape(height, width, 4)[..., :3])
        pen = ImageDraw.Draw(image)
        pen.line([self.pixel(point) for point in plan], BLUE, 2 * OVERSAMPLING, "curve")
        pen.circle(self.pixel(goal), 7 * OVERSAMPLING, outline=AMBER, width=3 * OVERSAMPLING)
        if push is not None:
            x, y = self.pixel(push)
            arrow = np.array(
                [(-4, 0), (-18, 10), (-18, 3), (-44, 3), (-44, -3), (-18, -3), (-18, -10)]
            )
            pen.polygon([tuple(corner) for corner in OVERSAMPLING * arrow + (x, y)], RED)
        return np.asarray(image.reduce(OVERSAMPLING))


def film(name, width, eye, target, tip, requests):
    """Yield an episode's pictures. `tip` is in the goal frame, and `requests` are by time."""
    task = load_task(name, [f"duration={SECONDS}"])
    camera, n, rate = Camera(task.robot.tree, width, eye, target), task.robot.n, round(task.rate)

    def place(q, share=1.0):
        return (task.robot.frame_pose(q, task.frame) @ np.r_[share * np.array(tip), 1])[:3]

    goal = task.target.xyz if hasattr(task.target, "xyz") else place(task.target.position)
    newest, pushed_at = {}, -np.inf
    with Lockstep(Setup(task)) as loop:
        for period in range(SECONDS * rate):
            t, request = period / rate, requests.get(period / rate)
            goal = request.xyz if isinstance(request, PoseGoal) else goal
            pushed_at = t if isinstance(request, Shove) else pushed_at
            newest |= {type(each): each for each in loop.step([request] if request else [])}
            if period % (rate // FRAME_RATE) == 0:
                q, plan = newest[Estimate].x[:n], [place(x[:n]) for x in newest[Plan].xs]
                yield camera.picture(q, plan, goal, place(q, 0.5) if t < pushed_at + 0.3 else None)


def main(out=Path(__file__).parents[1] / "docs/poise.gif"):
    push = {3.5: Shove("pole", np.array([4.5, 0, 0]))}
    goals = {1.5: (0.55, -0.25, 0.25), 3.0: (0.2, -0.4, 0.75), 4.5: (0.6, 0.15, 0.6)}
    goals = {t: PoseGoal(np.array(xyz)) for t, xyz in (goals | {5.75: (0.5, 0, 0.41)}).items()}
    cart = film("cartpole_swingup", 480, (0, -2.35, 0.4), (0, 0, 0), (0, 0, -0.5), push)
    arm = film("arm_reach", 320, (1.7, -1.0, 1.0), (0.2, 0, 0.42), (0, 0, 0), goals)
    frames = [np.hstack(pair) for pair in zip(cart, arm, strict=True)]
    # One palette for all, so that a frame stores only what has changed.
    palette = Image.fromarray(np.vstack(frames[::8])).quantize(COLORS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (Image.fromarray(f).quantize(palette=palette, dither=0) for f in frames)
    first.save(out, save_all=True, append_images=rest, duration=1000 // FRAME_RATE, loop=0)
    print(f"Wrote {out}: {Path(out).stat().st_size / 1e3:.0f} kB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
