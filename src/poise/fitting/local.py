"""A linear-Gaussian model for each step of a repeated episode: x' ~ N(A·x + B·u + c, S).

A rollout is the `Transitions` of one episode, in order. Rows are [x, u, x' − x]. Their Gaussian is
that of [x, u, x'] in other coordinates, in which what the data cannot show tends to A = I.
"""

from collections import deque
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from poise.core.arrays import Array, checked
from poise.core.errors import InputError, located
from poise.core.messages import LocalModels
from poise.fitting.conditioning import Conditional, Prior, condition, gathered, scale_of
from poise.fitting.mixture import Mixture
from poise.fitting.model import FittedModel, Prediction, usable
from poise.fitting.transitions import Transitions
from poise.model.robot import Robot
from poise.model.steps import LinearSteps

_REMEMBERED = 20
# With one start only, a strong prior goes by this share of the rows, the fastest. The others may
# show a robot that is stuck, and would teach it that only more force helps.
_MOVING = 0.3
# A global model's slopes are trusted over this share of each entry's range, as a cluster's are.
_REACH = 0.2
# Rollouts of one episode differ little in position, so friction and noise pass for stiffness. A
# slack robot's is believed only as far as it shows over this many steps' travel.
_STIFFNESS_STEPS = 20.0


class LocalModel(FittedModel):
    """In `predict` and `doubt`, row t is step t. `noise` holds S for each step.

    `poise.ILQR(task.with_robot(model.robot))` plans the whole episode with it.
    """

    def __init__(self, robot: Robot, dt: float, fit: Conditional, samples: int) -> None:
        xs, us, changes = np.split(fit.means, [2 * robot.n, 2 * robot.n + robot.m], axis=1)
        self.steps = LinearSteps(dt, xs, us, changes, fit.slopes)
        super().__init__(robot.with_steps(self.steps), dt, fit.covariances)
        self._spreads, self._samples = fit.spreads, samples

    def predict(self, xs: ArrayLike, us: ArrayLike) -> Prediction:
        steps = self.steps
        xs, us = checked("xs", xs, steps.xs.shape), checked("us", us, steps.us.shape)
        mean = xs + steps.changes + (steps.slopes @ self._errors(xs, us))[..., 0]
        jacobian = steps.slopes + np.eye(*steps.slopes.shape[1:])
        return Prediction(mean, jacobian, (1 + self._leverage(xs, us)) * self.noise)

    def doubt(self, xs: Array, us: Array) -> Array:
        n = self.robot.n
        return self._leverage(xs, us) * self.noise[:, n:, n:] / self.dt**2

    def message(self, stamp: float, condition: int) -> LocalModels:
        xs, us = self.steps.xs, self.steps.us
        mean, jacobian, _ = self.predict(xs, us)
        offset = mean - np.einsum("tij,tj->ti", jacobian, np.hstack([xs, us]))
        A, B = np.split(jacobian, [xs.shape[1]], axis=2)
        return LocalModels(stamp, condition, self.dt, A, B, offset, self.noise, xs)

    def _errors(self, xs: Array, us: Array) -> Array:
        return np.hstack([self.robot.difference(xs, self.steps.xs), us - self.steps.us])[..., None]

    def _leverage(self, xs: Array, us: Array) -> Array:
        """Return the covariance of each step's mean, as a multiple of S."""
        errors = self._errors(xs, us)
        distance = errors.transpose(0, 2, 1) @ np.linalg.solve(self._spreads, errors)
        return (1 + distance) / (self._samples + 1)


class LocalFitter:
    """Holds the last `samples` rollouts from each start condition, and fits one's model.

    The prior is the global model `prior`, or without one a Gaussian mixture over the last 20
    rollouts from any condition. It is `worth` that many samples. Raising that follows a step's own
    rollouts less, which suits impacts: no line through a few of them says what the next will do.
    A `slack` robot's motion is expected to depend little on its position.
    """

    def __init__(
        self,
        robot: Robot,
        prior: FittedModel | None = None,
        *,
        samples: int = 5,
        seed: int = 0,
        worth: float = 1.0,
        slack: bool = False,
    ) -> None:
        if not samples >= 1:
            raise InputError(f"samples must be at least 1, not {samples}.")
        if not worth >= 1:
            raise InputError(f"worth must be at least 1, not {worth}.")
        self._worth, self._slack = worth, slack
        self.prior = prior
        """It may change between fits."""
        self._robot, self._samples, self._seed = robot, samples, seed
        self._circular = np.r_[robot.circular, np.zeros(robot.m + 2 * robot.n)]
        self._recent: deque[Array] = deque(maxlen=max(_REMEMBERED, samples))
        self._rows: dict[Hashable, deque[Array]] = {}
        self._mixture: Mixture | None = None
        self._dt = 0.0

    def add(self, rollout: Transitions, start: Hashable = 0) -> None:
        """Keep a rollout from the start condition that is called `start`."""
        rollout, kept = usable(self._robot, rollout, 2), self._rows.get(start)
        if self._dt and not np.isclose(rollout.dt, self._dt):
            raise InputError(f"It has steps of {rollout.dt:g} s, and the others of {self._dt:g} s.")
        if kept and len(rollout) != len(kept[0]):
            raise InputError(
                f"It has {len(rollout)} steps, and the others from its start have {len(kept[0])}. "
                "Cut them to one length."
            )
        rows = np.hstack([rollout.xs, rollout.us, rollout.next_xs - rollout.xs])
        self._rows.setdefault(start, deque(maxlen=self._samples)).append(rows)
        self._recent.append(rows)
        self._dt, self._mixture = rollout.dt, None

    def fit(self, start: Hashable = 0) -> LocalModel:
        """Return the model of the episode from `start`."""
        if start not in self._rows:
            raise InputError(f"There is no rollout from the start {start!r}. Add one first.")
        rows = gathered(np.stack(self._rows[start], axis=1), self._circular)
        scale, inputs = scale_of(rows), 2 * self._robot.n + self._robot.m
        if self.prior is not None:
            prior = self._linearised(self.prior, rows[..., :inputs], scale[:inputs])
        else:
            if self._mixture is None:
                self._mixture = Mixture(self._pooled(), self._circular, self._seed, self._worth)
            prior = self._mixture.prior(rows)
            joints = np.arange(self._robot.n)
            travel = np.vstack(self._recent)[:, inputs + joints].std(axis=0)
            prior.covariances[:, joints, joints] += self._slack * (_STIFFNESS_STEPS * travel) ** 2
        fit = condition(rows, inputs, Prior(prior.means, self._worth * prior.covariances), scale)
        # What the prior is worth beyond one sample also draws each line off its samples' mean.
        apart, extra = fit.means - prior.means, self._worth - 1
        miss = apart[:, inputs:] - (fit.slopes @ apart[:, :inputs, None])[..., 0]
        fit.means[:, inputs:] -= extra / (extra + rows.shape[1]) * miss
        return LocalModel(self._robot, self._dt, fit, rows.shape[1])

    def _pooled(self) -> Array:
        """Return the rows that the mixture is fitted to."""
        rows, n = np.vstack(self._recent), self._robot.n
        if self._worth == 1 or len(self._rows) > 1:
            return rows
        travel = np.linalg.norm(rows[:, -2 * n : -n], axis=1)
        return rows[travel >= np.quantile(travel, 1 - _MOVING)]

    def _linearised(self, model: FittedModel, inputs: Array, scale: Array) -> Prior:
        """Return the Gaussian of the rows that `model` would give near each step's `inputs`."""
        if not np.isclose(model.dt, self._dt):
            raise InputError(f"The prior has steps of {model.dt:g} s, not of {self._dt:g} s.")
        centres, nx, size = inputs.mean(axis=1), 2 * self._robot.n, len(scale)
        mean, jacobian, covariance = model.predict(centres[:, :nx], centres[:, nx:])
        same = np.broadcast_to(np.eye(size), (len(centres), size, size))
        root = np.concatenate([same, jacobian - same[:, :nx]], axis=1) * (_REACH * scale)
        covariances = root @ root.transpose(0, 2, 1)
        covariances[:, size:, size:] += covariance
        return Prior(np.hstack([centres, mean - centres[:, :nx]]), covariances)


def fit_local(
    robot: Robot, rollouts: Sequence[Transitions], prior: FittedModel | None = None, seed: int = 0
) -> LocalModel:
    """Return a model for each step of `rollouts`, which are of equal length and from one start."""
    if isinstance(rollouts, Transitions) or not rollouts:
        raise InputError("Give a list of rollouts, each the Transitions of one episode.")
    fitter = LocalFitter(robot, prior, samples=len(rollouts), seed=seed)
    for i, rollout in enumerate(rollouts):
        with located(f"rollout {i}"):
            fitter.add(rollout)
    return fitter.fit()
