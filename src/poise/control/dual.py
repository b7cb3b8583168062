"""The search for the dual variable η of a bound on the KL divergence."""

import math
from collections.abc import Callable

TOLERANCE = 0.1
"""The divergence is within this share of its bound, unless the best controller is nearer."""
_LEAST_ETA, _MOST_ETA, _MOST_TRIALS = 1e-12, 1e16, 60


def search_dual(divergence_at: Callable[[float], float], bound: float, eta: float) -> None:
    """Try values from `eta` on, in log space, until the divergence is near `bound`."""
    low, high, log_eta, last = math.log(_LEAST_ETA), math.log(_MOST_ETA), math.log(eta), None
    for _ in range(_MOST_TRIALS):
        divergence = divergence_at(math.exp(log_eta))
        low, high = (log_eta, high) if divergence > bound else (low, log_eta)
        if abs(divergence - bound) <= TOLERANCE * bound or high - low < 1e-3:
            break
        # log KL falls about linearly in log η: twice as fast for short steps.
        miss = math.log(max(divergence, 1e-300) / bound)
        slope = (miss - last[1]) / (log_eta - last[0]) if last else -2.0
        guess, last = log_eta - miss / slope if slope < -1e-3 else math.nan, (log_eta, miss)
        log_eta = guess if low < guess < high else (low + high) / 2
