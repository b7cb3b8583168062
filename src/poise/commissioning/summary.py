"""The examination's report, for people and for programs."""

from collections.abc import Iterator

from poise.commissioning.examination import Report


def as_fields(report: Report) -> dict[str, object]:
    """Return all but the findings."""
    timing = report.timing and report.timing._asdict()
    rest = {key: getattr(report, key) for key in ("positions", "moved", "strengths", "unchecked")}
    return {"bus": timing, **rest}


def as_lines(report: Report) -> Iterator[str]:
    """Yield all but the findings."""
    if timing := report.timing:
        reading, interval, age = (f"{1e3 * seconds:.1f} ms" for seconds in timing[:3])
        yield f"The bus: a reading takes {reading}, is new every {interval}, and is {age} old."
        yield "Positions: " + ", ".join(f"{k} {q:.4g}" for k, q in report.positions.items())
    for name, ratio in report.strengths.items():
        yield f"'{name}' answers an effort {ratio:.2g} times as strongly as the model."
    if not report.moved:
        yield "No joint was pulsed."
    for text in report.unchecked:
        yield f"Not checked: {text[0].lower()}{text[1:]}"
