"""What drivers share whose devices answer requests, and whose watchdogs any request may feed."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from poise.core.arrays import Array
from poise.core.errors import InputError
from poise.hardware.asking import RETRY, TRIES, Asker, Link
from poise.hardware.clock import Clock
from poise.hardware.driver import Axis, Reading

STALE = 0.07
"""Seconds without a write after which reading switches the motors off."""
_LONGEST_WAIT = 0.03
_REPORTS_TO_SWITCH_ON = 8
_GONE = "the port has gone. Plug the adapter in, and start Poise again"


class PolledDriver(Asker):
    """`_collect` passes replies to `_measured` and `_reported`, and axes go by their index.

    A reply is dated by its request, so it is never taken for younger than it is.
    """

    def __init__(self, link: Link, axes: Sequence[Axis], period: float, clock: Clock) -> None:
        super().__init__(link, clock)
        self._axes, self._period = axes, period
        self._ids = [axis.id or 0 for axis in axes]
        self._driven = [i for i, axis in enumerate(axes) if axis.driven]
        self._values = np.full((3, len(axes)), np.nan)
        self._stamps = np.full(len(axes), -np.inf)
        self._asked_at = self._wrote_at = -math.inf
        self._read_since_write = False
        self._live: set[int] = set()
        """The motors that take efforts."""
        self._starting: dict[int, int] = {}
        """Those of them that have not confirmed it, and how often they have reported since."""
        self._on: set[int] = set()
        """The motors that are not known to be off."""
        self._fault = ""
        self._closed = False

    @abstractmethod
    def _request(self) -> None:
        """Ask every device for its values."""

    @abstractmethod
    def _prepare(self, effort: dict[int, float]) -> None:
        """Verify, with the motors off, that they may be switched on, or raise `InputError`."""

    @abstractmethod
    def _switch_on(self, effort: dict[int, float]) -> None: ...

    @abstractmethod
    def _send(self, effort: dict[int, float]) -> None: ...

    @abstractmethod
    def _switch_off(self, motors: Sequence[int]) -> None: ...

    def read(self) -> Reading:
        if not self._closed:
            # A late reply may have been measured at any time since, so only its faults count.
            self._asked_at = -math.inf
            self._collect()
            # A first read that is this late finds that the watchdog has acted already.
            if self._live and self._read_since_write and self._clock.now() - self._wrote_at > STALE:
                self._latch(f"no effort was written for {STALE} s, so the motors were switched off")
                self._live.clear()
            self._read_since_write = True
            self._poll(self._patience)
            if self._link.gone:
                self._latch(_GONE)
                self._live.clear()
        position, velocity, effort = self._values.copy()
        age = self._clock.now() - self._stamps
        return Reading(position, velocity, effort, age, self._enabled, self._fault)

    def enable(self, effort: Array) -> None:
        if self._closed or not np.isfinite(effort).all():
            raise InputError("The motors stay off: the link is closed, or an effort is not finite.")
        efforts = dict(zip(self._driven, effort.tolist(), strict=True))
        if not self._enabled:
            self.disable()
            try:
                self._prepare(efforts)
            except InputError:
                self.disable()
                if self._link.gone:
                    raise InputError(f"hardware.port: {_GONE}.") from None
                raise
            self._live, self._starting = set(self._driven), dict.fromkeys(self._driven, 0)
            self._on |= self._live
            self._switch_on(efforts)
        self._fault = ""
        self.write(effort)

    def write(self, effort: Array) -> None:
        if not self._live:
            return
        if len(effort) != len(self._driven) or not np.isfinite(effort).all():
            self._latch("an effort was not finite, or not for these joints")
            self.disable()
            return
        efforts = zip(self._driven, effort.tolist(), strict=True)
        self._send({i: value for i, value in efforts if i in self._live})
        self._wrote_at, self._read_since_write = self._clock.now(), False

    def disable(self) -> None:
        self._on |= self._live
        self._live.clear()
        if self._on and not self._closed:
            self._switch_off(sorted(self._on))

    def close(self) -> None:
        if not self._closed:
            self._ask(self._insist, lambda: not self._on, tries=3)
            self._closed = True
            self._link.close()

    @property
    def _enabled(self) -> bool:
        return len(self._live) == len(self._driven) and not self._starting.keys() & self._live

    @property
    def _patience(self) -> float:
        return min(0.75 * self._period, _LONGEST_WAIT)

    @contextmanager
    def _connecting(self, mend: str) -> Iterator[None]:
        """Around a constructor's checks. After them, verify that the bus is quick enough."""
        try:
            yield
            self._check_speed(mend)
            for i in sorted(self._on.difference(self._driven)):
                raise InputError(
                    f"{self._name(i)} is switched on, and the task does not drive its joint. "
                    "Switch it off, or add the joint to robot.driven."
                )
            self._ask(self._insist, lambda: not self._on)
        except BaseException:
            self._link.close()
            raise

    def _check_speed(self, mend: str) -> None:
        """If replies always came late, each would be taken for the answer to a newer request."""
        best, end = math.inf, self._clock.now() + RETRY * TRIES
        while best > self._patience and self._clock.now() < end:
            if self._poll(4 * RETRY):
                best = min(best, self._clock.now() - self._asked_at)
        for i in np.flatnonzero(np.isinf(self._stamps)).tolist():
            raise InputError(f"{self._name(i)} gives no position. Check its encoder.")
        if best > self._patience:
            raise InputError(
                f"hardware.port: the bus is too slow. A reading takes {1e3 * best:.1f} ms, and "
                f"may take {1e3 * self._patience:.1f} ms at this rate. {mend}"
            )

    def _insist(self) -> None:
        self._live.clear()
        self._poll(0.0)

    def _poll(self, seconds: float) -> bool:
        """Return whether every device answered within `seconds`."""
        # A request may feed a watchdog, so none goes out without this before it.
        if strays := sorted(self._on.intersection(self._driven) - self._live):
            self._switch_off(strays)
        self._asked_at = self._clock.now()
        self._request()
        return self._await(lambda: self._stamps.min() >= self._asked_at, seconds)

    def _measured(self, i: int, position: float, velocity: float, effort: float) -> None:
        if self._asked_at >= self._stamps[i]:
            self._values[:, i], self._stamps[i] = (position, velocity, effort), self._asked_at

    def _reported(self, i: int, on: bool, trouble: str) -> None:
        """Take a device's word on whether its motor is on, and on what is wrong with it."""
        if i in self._live and i in self._starting:
            self._starting[i] += 1
            if on and not trouble:
                del self._starting[i]
            elif self._starting[i] >= _REPORTS_TO_SWITCH_ON:
                self._latch(f"{self._name(i)} did not switch on: {trouble or 'no reason given'}")
                self.disable()
            return
        (self._on.add if on else self._on.discard)(i)
        if trouble or (i in self._live and not on):
            self._latch(f"{self._name(i)} reports: {trouble or 'its motor has switched off'}")
            self._live.discard(i)

    def _latch(self, fault: str) -> None:
        self._fault = self._fault or fault

    def _name(self, i: int) -> str:
        return f"the drive of '{self._axes[i].joint}' (id {self._ids[i]})"
