"""An episode's outcome, for people and for programs."""

from poise.core.messages import Status


def as_fields(status: Status) -> dict[str, object]:
    """Return the outcome for JSON: metres and radians from the goal, and why it failed."""
    return {
        "success": status.verdict == "success",
        "reason": status.reason,
        "distance": status.distance,
        "angle": status.angle,
        "robot_seconds": round(status.elapsed, 6),
        "guard": status.guard,
    }


def as_sentence(status: Status) -> str:
    if status.verdict != "success":
        return f"Failure: {status.reason}."
    return (
        f"Success: {1000 * status.distance:.1f} mm and {status.angle:.4f} rad from the goal "
        f"after {status.elapsed:.1f} s."
    )
