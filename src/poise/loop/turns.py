"""Decides, for each estimate, whether the planner or the policy answers it.

Only the estimator does so, and writes it into the estimate. So however late any other message
comes, each estimate gets one command, and never two.
"""

import math
from dataclasses import replace

from poise.core.errors import InputError
from poise.core.messages import Estimate, InCharge, Turn

NO_POLICY = "there is no policy. Start with --learned and a folder that holds one."


class Turns:
    """A turn begins with the first estimate after its claim, and not while the robot is held."""

    def __init__(self, period: float, piloted: bool) -> None:
        """If the loop is `piloted`, the policy is in charge from the start."""
        self._period, self._claim = period, (0.0, math.inf if piloted else 0.0)
        self._seconds, self._began = self._claim[1], math.inf
        self.in_tryout = False
        """Whether the last estimate was part of one."""

    def grant(self, turn: Turn) -> None:
        if not turn.seconds >= 0:
            raise InputError(f"A turn cannot last {turn.seconds} s.")
        if (turn.stamp, turn.seconds) != self._claim:
            self._claim = (turn.stamp, turn.seconds)
            self._seconds, self._began = turn.seconds, math.inf

    def revoke(self) -> None:
        """End a turn that lasts until further notice. That needs no word from the policy's part."""
        if math.isinf(self._seconds):
            self._seconds = 0.0

    def marked(self, estimate: Estimate) -> Estimate:
        """Return `estimate` with who is in charge of it."""
        seconds, self.in_tryout = self._seconds, False
        if not seconds:
            return estimate
        if estimate.held or estimate.stamp < self._began:
            self._began = estimate.stamp
        if estimate.stamp - self._began > seconds - self._period / 2:
            return estimate
        self.in_tryout = math.isfinite(seconds)
        in_charge: InCharge = "tryout" if self.in_tryout else "policy"
        return replace(estimate, in_charge=in_charge, turn_began=self._began)
