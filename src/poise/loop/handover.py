"""Estimates for a part whose model is not yet the estimator's."""

from dataclasses import replace

from poise.core.messages import Estimate


class Handover:
    """A disturbance means nothing without its model, but its changes do."""

    def __init__(self) -> None:
        self._last: Estimate | None = None
        self.answer: Estimate | None = None
        """The last that `under` gave."""

    def under(self, model_stamp: float, estimate: Estimate) -> Estimate:
        """Return `estimate` as the model with this stamp would have it, as far as can be told."""
        last, answer, self._last = self._last, self.answer, estimate
        if last and answer and answer.model_stamp == model_stamp != estimate.model_stamp:
            # Where the estimator changes its model, the step in its corrections is not the robot's.
            before = last if last.model_stamp == estimate.model_stamp else estimate
            estimate = replace(
                estimate,
                disturbance=answer.disturbance + (estimate.disturbance - before.disturbance),
                strength=answer.strength * estimate.strength / before.strength,
                model_stamp=model_stamp,
            )
        self.answer = estimate
        return estimate
