"""Kalman filters. They differ in how they predict, and share one compiled correction."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.routine import bind
from poise.compiler.sized import Writer, sized
from poise.core.arrays import checked
from poise.core.errors import InputError
from poise.estimation import steps
from poise.estimation.covariance import checked_covariance, root
from poise.estimation.process import Process


@dataclass(frozen=True)
class Sensor:
    """y = H·x + noise of covariance R."""

    H: ArrayLike
    R: ArrayLike
    circular: ArrayLike | None = None
    """1 for each channel that is an angle which wraps."""
    gate: float = math.inf
    """A lone reading this many standard deviations off is an outlier. Raising it drops fewer."""


class Filter(ABC):
    """A Gaussian belief. `x` and `covariance` change in place, so copy what you keep."""

    def __init__(self, sensor: Sensor, x: ArrayLike, covariance: ArrayLike, size: int) -> None:
        self.x = checked("x", x, (size,)).copy()
        self.covariance = checked_covariance("covariance", covariance, size)
        H = checked("H", sensor.H, (-1, size))
        channels = len(H)
        circular = np.zeros(channels) if sensor.circular is None else sensor.circular
        spread = np.zeros((channels, channels))
        self._belief = steps.Belief(self.x, self.covariance)
        self._step = steps.Transition(np.zeros(size), *np.zeros((4, size, size)))
        self._sensor = steps.Correction(
            y=np.zeros(channels),
            transposed=H.T.copy(),
            noise=checked_covariance("R", sensor.R, channels),
            circular=checked("circular", circular, (channels,)).copy(),
            gate=np.array([sensor.gate], dtype=np.float64),
            surprised=np.zeros(channels),
            innovation=np.zeros(channels),
            surprise=np.zeros(1),
            exchange_kernel=sized("the filter's gain", Writer.exchange, spread, offset=0),
            spread=spread,
            cross=np.zeros((channels, size)),
            gain=np.zeros((channels, size)),
            keep=np.zeros((size, size)),
            half=np.zeros((size, size)),
            result=steps.Belief(np.zeros(size), np.zeros((size, size))),
        )
        self._correct = bind("the filter's correction", steps.correct, self._belief, self._sensor)

    @abstractmethod
    def predict(self, u: ArrayLike = (), dt: float = 1.0) -> None:
        """Move the belief on by `dt` under the effort `u`."""

    @property
    def surprise(self) -> float:
        """The last update's squared innovations over their variances: near 1 on average."""
        return float(self._sensor.surprise[0])

    def update(self, y: ArrayLike) -> int:
        """Condition on `y`, where NaN means "not measured"; return how many outliers it held."""
        self._sensor.y[:] = checked("y", y, self._sensor.y.shape, finite=False)
        return self._correct()


class KalmanFilter(Filter):
    """The filter for x' = F·x + B·u + noise of covariance Q. Each `predict` is one such step."""

    def __init__(
        self,
        F: ArrayLike,
        Q: ArrayLike,
        sensor: Sensor,
        x: ArrayLike,
        covariance: ArrayLike,
        B: ArrayLike | None = None,
    ) -> None:
        size = np.size(x)
        super().__init__(sensor, x, covariance, size)
        B = np.zeros((size, 0)) if B is None else checked("B", B, (size, -1))
        self._step.transposed[:] = checked("F", F, (size, size)).T
        self._step.noise[:] = checked_covariance("Q", Q, size)
        self.transition = self._step.transposed.T
        self._u = np.zeros(B.shape[1])
        arguments = (self._belief, self._step, B.copy(), self._u)
        self._propagate = bind("the linear filter", steps.propagate_linear, *arguments)

    def predict(self, u: ArrayLike = (), dt: float = 1.0) -> None:
        self._u[:] = checked("u", u, self._u.shape)
        self._propagate()


class ExtendedKalmanFilter(Filter):
    """The filter for a nonlinear process, linearised at the mean."""

    def __init__(
        self, process: Process, sensor: Sensor, x: ArrayLike, covariance: ArrayLike
    ) -> None:
        super().__init__(sensor, x, covariance, process.states)
        self._process, self._u, self._timing = process, np.zeros(process.efforts), np.zeros(2)
        whole = np.eye(process.states)
        self.transition = whole.T
        """The Jacobian of the last prediction."""
        arguments = (process.kernel.address, self._u, self._timing, process.parameters, whole)
        self._propagate = bind(
            "the extended filter", steps.propagate_through, self._belief, self._step, *arguments
        )

    def predict(self, u: ArrayLike = (), dt: float = 1.0) -> None:
        count = self._process.steps(_positive(dt))
        self._u[:] = checked("u", u, self._u.shape)
        self._timing[0], self._timing[1] = dt / count, count
        self._propagate()


class UnscentedKalmanFilter(Filter):
    """FilterPy's unscented prediction, on the compiled process. It is far slower than the others.

    For a linear sensor the unscented correction is the ordinary one, so it shares that.
    """

    def __init__(
        self, process: Process, sensor: Sensor, x: ArrayLike, covariance: ArrayLike
    ) -> None:
        from filterpy import kalman  # It takes most of a second to import.

        super().__init__(sensor, x, covariance, process.states)
        self._process, self._transform = process, kalman.unscented_transform
        self._points = kalman.MerweScaledSigmaPoints(
            process.states, alpha=0.1, beta=2.0, kappa=0.0, sqrt_method=root
        )

    def predict(self, u: ArrayLike = (), dt: float = 1.0) -> None:
        process, points, rows = self._process, self._points, self._points.num_sigmas()
        u, count = checked("u", u, (process.efforts,)), process.steps(_positive(dt))
        inputs = (np.tile(u, rows), np.full(rows, dt / count), process.parameters)
        for _ in range(count):
            sigmas = points.sigma_points(self.x, self.covariance)
            moved, _, noises = process.kernel(sigmas, *inputs, rows=rows)
            with np.errstate(all="ignore"):
                # The first sigma point is the mean.
                x, covariance = self._transform(moved, points.Wm, points.Wc, noises[0])
            if not np.isfinite(covariance).all():
                return
            self.x[:], self.covariance[:] = x, (covariance + covariance.T) / 2


def _positive(dt: float) -> float:
    if not 0 < dt < math.inf:
        raise InputError(f"dt must be a positive number of seconds, not {dt}.")
    return dt
