"""The user's word on how far a joint has gone."""

import math

from poise.commissioning.evidence import Evidence
from poise.commissioning.session import Session
from poise.commissioning.words import users_unit

# In units: the least that a reading must change, and that an eye can measure.
_READ, _SEEN = 0.002, 0.02


def note_travel(session: Session, evidence: Evidence, j: int, read: float, answer: str) -> bool:
    """Keep an answer that is a number, "+" or "-". Return False if the reading denies it."""
    try:
        seen = float(f"{answer}1" if answer in ("+", "-") else answer)
    except ValueError:
        return True
    if not (math.isfinite(seen) and seen):
        return True
    if abs(read) < _READ * session.unit[j] + session.jitter[0, j] / 2:
        return False
    evidence.signs[j] = math.copysign(1.0, seen * read)
    seen *= users_unit(session.robot.tree.moving[j])[1]
    if answer not in ("+", "-") and max(abs(seen), abs(read)) > _SEEN * session.unit[j]:
        evidence.scales[j] = abs(seen / read)
    return True
