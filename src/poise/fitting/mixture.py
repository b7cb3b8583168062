"""A Gaussian mixture over the rows of all steps, as a prior for each step's regression."""

import warnings

import numpy as np

from poise.core.angles import wrapped
from poise.core.arrays import Array
from poise.core.errors import require
from poise.fitting.conditioning import Prior, scale_of

_MOST_CLUSTERS, _LEAST_POINTS, _POINTS_AN_ENTRY = 20, 40, 4
# After k-means, more rounds of expectation-maximisation than these make no better a prior.
_ITERATIONS = 3


class Mixture:
    """Fitted to `rows`, (count, entries). `circular` is 1 for each entry that is an angle."""

    def __init__(self, rows: Array, circular: Array, seed: int = 0, worth: float = 1.0) -> None:
        mixture, exceptions = (require(f"sklearn.{m}", "learn") for m in ("mixture", "exceptions"))
        self._circular = circular
        # Angles are cut opposite their mean, where the fewest rows are.
        direction = np.arctan2(np.sin(rows).mean(axis=0), np.cos(rows).mean(axis=0))
        self._centre = np.where(circular, direction, rows.mean(axis=0))
        offsets = self._offsets(rows, self._centre)
        self._scale = scale_of(self._centre + offsets)
        # Clusters that are trusted more must rest on more.
        points = worth * max(_LEAST_POINTS, _POINTS_AN_ENTRY * rows.shape[1])
        clusters = int(np.clip(len(rows) // points, 1, _MOST_CLUSTERS))
        self._fit = mixture.GaussianMixture(
            clusters, reg_covar=1e-8, max_iter=_ITERATIONS, random_state=seed
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
            self._fit.fit(offsets / self._scale)
        self._means = self._centre + self._scale * self._fit.means_
        self._covariances = np.outer(self._scale, self._scale) * self._fit.covariances_

    def prior(self, rows: Array) -> Prior:
        """Return the moments of the clusters, weighted by their share of each step's `rows`.

        `rows` is (steps, samples, entries), and no angle wraps among one step's samples.
        """
        steps, samples, size = rows.shape
        standard = self._offsets(rows, self._centre).reshape(-1, size) / self._scale
        weights = self._fit.predict_proba(standard).reshape(steps, samples, -1).mean(axis=1)
        centres = rows.mean(axis=1, keepdims=True)
        offsets = self._offsets(self._means, centres)
        offset = weights[:, None] @ offsets
        apart = (offsets - offset) * np.sqrt(weights)[..., None]
        within = np.tensordot(weights, self._covariances, 1)
        return Prior((centres + offset)[:, 0], within + apart.transpose(0, 2, 1) @ apart)

    def _offsets(self, rows: Array, centre: Array) -> Array:
        return wrapped(rows - centre, self._circular, np.floor)
