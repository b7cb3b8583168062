"""The simulated robot: motors, sensors and disturbances around PyBullet's physics."""

import math
from collections import deque
from pathlib import Path

import numpy as np

from poise.core.arrays import Array, checked
from poise.core.errors import InputError
from poise.core.messages import Measurement
from poise.core.settings import SensorSettings
from poise.model.settings import check_names, per_joint
from poise.model.tree import GRAVITY, Tree
from poise.plants.block import Block
from poise.plants.body import Body
from poise.plants.mechanism import Mechanism
from poise.plants.settings import Payload, SimulatorSettings, check_simulator, read_scene
from poise.plants.variation import PAYLOAD, unloaded, varied
from poise.plants.window import Window

MAX_STEP = 1e-3
MIN_STEPS_PER_PERIOD = 4
SHOVE_SECONDS = 0.1
STRONGEST_SHOVE = 100.0
"""In multiples of the robot's weight."""

_FRAME_PERIOD = 1 / 60
_STATES_PER_BATCH = 512


class BulletPlant:
    """A robot in PyBullet. It uses none of Poise's dynamics, so it can be their judge.

    It starts at rest at `start`, the positions of `tree.moving`. `period` is the controller's, in
    seconds, and `tool` is the link that carries a payload which names no frame. Each `take` of a
    seed has the same masses and other noise.
    """

    def __init__(
        self,
        tree: Tree,
        settings: SimulatorSettings,
        sensors: SensorSettings,
        *,
        start: Array,
        period: float,
        seed: np.random.SeedSequence | int,
        tool: str,
        scene: Path | None = None,
        block: Block | None = None,
        take: int = 0,
        gui: bool = False,
        stiction: Array | None = None,
    ) -> None:
        check_simulator(tree, settings)
        check_names("link", [tool], tree.links)
        self._names = tuple(joint.name for joint in tree.moving)
        start = checked("start", start, (len(self._names),))
        self._tree, self._settings, self._sensors = tree, settings, sensors
        # The margin keeps a period of 0.007 s, which is 7.000000000000001 steps, at 7.
        self._steps_per_period = max(MIN_STEPS_PER_PERIOD, math.ceil(period / MAX_STEP - 1e-9))
        self.step = period / self._steps_per_period
        """Seconds in one physics step."""
        self._steps = 0

        # Separate streams, so that measuring more often changes neither masses nor efforts.
        streams = np.random.default_rng(seed).integers(2**63, size=3)
        mass_rng = np.random.default_rng(streams[0])
        self._effort_rng, self._sensor_rng = (
            np.random.default_rng([stream, take] if take else stream) for stream in streams[1:]
        )
        simulated = varied(tree, settings, tool, mass_rng)
        things = read_scene(scene) if scene else None
        self._body = Body(simulated, self.step, things, block)
        self.block = block
        self._bodies = [self._body]
        self._window: Window | None = None
        self._payload_weight = np.array([0.0, 0.0, -GRAVITY * simulated.links[PAYLOAD].mass])
        self._changes: dict[int, Body] = {}
        """By step, the body from then on. PyBullet's mass matrix would miss a change of mass."""
        try:
            if isinstance(load := settings.payload, Payload) and (load.time or load.until):
                self._bodies.append(bare := Body(unloaded(simulated), self.step, things, block))
                self._changes = {0: bare, round(load.time / self.step): self._body}
                if load.until:
                    self._changes[round(load.until / self.step)] = bare
            self._mechanism = Mechanism(simulated, self._body, start, self.step, stiction)
            scenes = [scene for scene in (things, block.picture() if block else None) if scene]
            self._window = Window(simulated, self._body.indices, scenes) if gui else None
        except BaseException:
            self.close()
            raise

        self._driven = np.array([joint.role == "driven" for joint in tree.moving])
        self._limit = np.where(self._driven, [joint.effort_limit for joint in tree.moving], 0.0)
        self._noise_scale = per_joint(settings.effort_noise, self._names, 0.0)
        if not isinstance(settings.effort_noise, dict):
            self._noise_scale *= self._driven
        self._command, self._noise = np.zeros(len(start)), np.zeros(len(start))
        self._shove, self._shove_ends = (tool, np.zeros(3)), 0

        x = self._mechanism.x
        self._history = deque([x], maxlen=round(sensors.delay / self.step) + 1)
        self._visited = [x]
        self._next_frame = 0.0
        self._draw()

    @property
    def time(self) -> float:
        """Simulated seconds so far."""
        return self._steps * self.step

    @property
    def penetration(self) -> float:
        """The deepest that the robot has been in the block's material, over all steps."""
        return max(body.contact.deepest if body.contact else 0.0 for body in self._bodies)

    def apply(self, effort: Array) -> None:
        """Hold `effort`, one entry per driven joint, until the next call.

        Each motor clips what it delivers, any added gravity included, to its effort limit.
        """
        self._command[self._driven] = checked("effort", effort, (int(self._driven.sum()),))

    def shove(self, link: str, force: Array) -> None:
        """Push on the centre of mass of `link` for `SHOVE_SECONDS`, in place of the last shove.

        `force` is in newtons, along the root link's axes.
        """
        check_names("link", [link], self._tree.links)
        force = checked("A push's force", force, (3,))
        most = STRONGEST_SHOVE * GRAVITY * sum(each.mass for each in self._tree.links.values())
        if math.hypot(*force) > most:
            raise InputError(f"A push on this robot may have at most {most:.3g} N.")
        self._shove, self._shove_ends = (
            (link, force),
            self._steps + round(SHOVE_SECONDS / self.step),
        )

    def advance_to(self, time: float) -> None:
        """Simulate up to the physics step nearest to `time`. An earlier time changes nothing."""
        mechanism, settings = self._mechanism, self._settings
        varies = settings.adds_gravity or settings.pushes or self._steps < self._shove_ends
        effort = None
        for _ in range(round(time / self.step) - self._steps):
            if self._steps in self._changes:
                self._body = self._changes[self._steps]
                mechanism.move_into(self._body)
            if self._steps % self._steps_per_period == 0:
                self._noise = self._noise_scale * self._effort_rng.standard_normal(len(self._names))
                effort = None
            if effort is None or varies:
                effort = self._motor_effort() + self._noise + self._push_effort()
            mechanism.step(effort)
            self._steps += 1
            self._history.append(mechanism.x)
            self._visited.append(mechanism.x)
            if len(self._visited) > _STATES_PER_BATCH:
                self._condense()
        self._draw()

    def measure(self, stamp: float) -> Measurement:
        """Return the noisy state of `sensors.delay` ago, and the effort that the motors give."""
        sensors, count = self._sensors, len(self._names)
        x, noise = self._history[0], self._sensor_rng.standard_normal((2, count))
        return Measurement(
            stamp,
            self._names,
            x[:count] + sensors.position_noise * noise[0],
            x[count:] + sensors.velocity_noise * noise[1] if sensors.velocity else np.empty(0),
            self._motor_effort() / (sensors.effort_scale or 1.0),
        )

    def true_state(self) -> Array:
        """Return [q, v] as it is now. It is for judging an episode, never for control."""
        return self._mechanism.x.copy()

    def extremes(self) -> tuple[Array, Array, Array]:
        """Return each joint's lowest and highest position and greatest speed, over all steps."""
        self._condense()
        count = len(self._names)
        lowest, highest = self._visited
        speed = np.maximum(-lowest[count:], highest[count:])
        return lowest[:count].copy(), highest[:count].copy(), speed

    def frame_pose(self, link: str) -> Array:
        """Return the pose of `link` in the root link's frame, (4, 4), to single precision."""
        check_names("link", [link], self._tree.links)
        return self._body.pose(link)

    def close(self) -> None:
        """Release the simulation and close its window. Closing twice does no harm."""
        if self._window:
            self._window.close()
        for body in self._bodies:
            body.close()

    def _motor_effort(self) -> Array:
        effort = self._command
        if self._settings.adds_gravity:
            effort = effort + self._mechanism.gravity()
            if self._payload_weight[2] and self._body is self._bodies[0]:
                effort += self._mechanism.effort_of(self._payload_weight, PAYLOAD)
        return np.minimum(np.maximum(effort, -self._limit), self._limit)

    def _push_effort(self) -> Array:
        effort, now = np.zeros(len(self._names)), self.time
        for push in self._settings.pushes:
            # A push that covers part of a step counts in part, so its impulse is exact.
            overlap = min(now + self.step, push.time + push.duration) - max(now, push.time)
            if overlap > 0 and push.frame is not None:
                force = overlap / self.step * np.array(push.force)
                effort += self._mechanism.effort_of(force, push.frame)
            elif overlap > 0 and push.joint is not None and push.effort is not None:
                effort[self._names.index(push.joint)] += overlap / self.step * push.effort
        if self._steps < self._shove_ends:
            link, force = self._shove
            effort += self._mechanism.effort_of(force, link, self._tree.links[link].center)
        return effort

    def _condense(self) -> None:
        """Replace the states visited by their bounds; doing so at every step would be slow."""
        states = np.array(self._visited)
        self._visited = [states.min(axis=0), states.max(axis=0)]

    def _draw(self) -> None:
        if self._window and self.time >= self._next_frame:
            self._window.show(self._mechanism.q)
            self._next_frame = self.time + _FRAME_PERIOD
