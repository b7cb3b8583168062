"""A Gaussian mixture over the rows of all steps, as a prior for each step's regression."""

import numpy as np

from poise.core.angles import wrapped
from poise.core.arrays import Array
from poise.fitting.clusters import fit_clusters, k_means
from poise.fitting.conditioning import Prior, scale_of

_MOST_CLUSTERS, _LEAST_POINTS, _POINTS_AN_ENTRY = 20, 40, 4
# After k-means, more rounds of expectation-maximisation than these make no better a prior.
_ITERATIONS = 3


class Mixture:
    """Fitted to `rows`, (count, entries). `circular` is 1 for each entry that is an angle."""

    def __init__(self, rows: Array, circular: Array, seed: int = 0, worth: float = 1.0) -> None:
        self._circular = circular
        # Angles are cut opposite their mean, where the fewest rows are.
        self._centre, angles = rows.mean(axis=0), rows[:, circular > 0]
        self._centre[circular > 0] = np.arctan2(np.sin(angles).sum(0), np.cos(angles).sum(0))
        offsets = self._offsets(rows, self._centre)
        self._scale = scale_of(self._centre + offsets)
        # Clusters that are trusted more must rest on more.
        points = worth * max(_LEAST_POINTS, _POINTS_AN_ENTRY * rows.shape[1])
        clusters = int(np.clip(len(rows) // points, 1, _MOST_CLUSTERS))
        standard = offsets / self._scale
        self._fit = fit_clusters(standard, k_means(standard, clusters, seed), _ITERATIONS)
        self._means = self._centre + self._scale * self._fit.means
        self._covariances = np.outer(self._scale, self._scale) * self._fit.covariances

    def prior(self, rows: Array) -> Prior:
        """Return the moments of the clusters, weighted by their share of each step's `rows`.

        `rows` is (steps, samples, entries), and no angle wraps among one step's samples.
        """
        steps, samples, size = rows.shape
        standard = self._offsets(rows, self._centre).reshape(-1, size) / self._scale
        weights = self._fit.shares(standard).reshape(-1, steps, samples).mean(axis=2).T
        centres = rows.mean(axis=1, keepdims=True)
        offsets = self._offsets(self._means, centres)
        offset = weights[:, None] @ offsets
        apart = (offsets - offset) * np.sqrt(weights)[..., None]
        within = np.tensordot(weights, self._covariances, 1)
        return Prior((centres + offset)[:, 0], within + apart.transpose(0, 2, 1) @ apart)

    def _offsets(self, rows: Array, centre: Array) -> Array:
        return wrapped(rows - centre, self._circular, np.floor)
