"""The linear-quadratic-Gaussian controller: LQR acting on a Kalman filter's mean."""

from numpy.typing import ArrayLike

from poise.control.lqr import infinite_horizon_lqr
from poise.core.arrays import Array
from poise.estimation.filters import KalmanFilter, Sensor


class LQG:
    """Regulates x' = A·x + B·u + noise to zero, at the cost ½·xᵀQx + ½·uᵀRu a step.

    `x` and `covariance` are the belief before the first measurement.
    """

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        Q: ArrayLike,
        R: ArrayLike,
        *,
        process_noise: ArrayLike,
        sensor: Sensor,
        x: ArrayLike,
        covariance: ArrayLike,
    ) -> None:
        self.regulator = infinite_horizon_lqr(A, B, Q, R)
        self.filter = KalmanFilter(A, process_noise, sensor, x, covariance, B)

    def step(self, y: ArrayLike) -> Array:
        """Return the effort for this step's measurement, in which NaN means "not measured"."""
        self.filter.update(y)
        u = self.regulator.gain @ self.filter.x
        self.filter.predict(u)
        return u
