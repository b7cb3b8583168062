"""The report of a folder that `poise fit` wrote."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from poise.calibration.folder import PLOT, REPORT
from poise.core.errors import InputError, located
from poise.core.files import read_bytes
from poise.reports.page import Finding, Page, Picture, Section

_LARGEST = 2**26
# The URDF counts as wrong if the fit leaves less than this share of its error.
_MUCH_BETTER = 0.7


class _Errors(BaseModel):
    error_before: float
    error_after: float


class _Stored(_Errors):
    """What `calibration.report.as_fields` wrote."""

    task: str
    success: bool
    changed: bool
    joints: dict[str, _Errors]
    fitted_seconds: float
    unseen_seconds: float
    delay: float
    changes: dict[str, tuple[float, float]]
    unidentified: list[str]
    forced: list[str]
    combined: list[str]
    notes: list[str]


def fit_page(folder: Path) -> Page:
    with located(folder / REPORT):
        try:
            fit = _Stored.model_validate_json(read_bytes(folder / REPORT, _LARGEST))
        except ValidationError:
            raise InputError("is damaged, or no fit's report. Run `poise fit` again.") from None
    if fit.changed:
        verdict = (
            f"Success: on data that the fit did not use, the effort error fell from "
            f"{fit.error_before:.3g} to {fit.error_after:.3g}."
        )
    elif fit.success:
        verdict = "Success: the URDF explains the log already, so no number is changed."
    else:
        verdict = "Failure: the fit is no better than the URDF, so no number is changed."
    facts: dict[str, object] = {
        "Fitted on": f"{fit.fitted_seconds:.1f} s",
        "Judged on": f"{fit.unseen_seconds:.1f} s",
        "Sensors' delay": f"{1e3 * fit.delay:.3g} ms",
    }
    findings, sections = list(_findings(fit)), list(_sections(fit, folder / PLOT))
    return Page("fit", f"Fit of {fit.task}", fit.success, verdict, facts, findings, sections)


def _findings(fit: _Stored) -> Iterator[Finding]:
    if not fit.success:
        yield Finding(
            "unexplained_log",
            "No model explains the log",
            f"The effort error is {fit.error_before:.3g} with the URDF, and the fit does not lower "
            "it. Try a longer and livelier log with less noise, as `poise excite` makes.",
        )
    if fit.changed and fit.joints and fit.error_after < _MUCH_BETTER * fit.error_before:
        name, worst = max(fit.joints.items(), key=lambda pair: pair[1].error_before)
        yield Finding(
            "wrong_model",
            "The URDF's model was wrong",
            f"Most of all on '{name}', whose error fell from {worst.error_before:.3g} to "
            f"{worst.error_after:.3g}. Use the task in this folder from now on.",
        )
    for note in fit.notes:
        yield Finding("note", "The fit has a note on the log", note)


def _sections(fit: _Stored, plot: Path) -> Iterator[Section]:
    errors = [(name, each.error_before, each.error_after) for name, each in fit.joints.items()]
    yield Section(
        "Model error",
        "The smoothed effort that each model leaves unexplained, in N·m or N, as a root mean "
        "square over data that the fit did not use.",
        partial(_picture, plot) if plot.exists() else None,
        [("Joint", "URDF", "Fitted"), *errors],
    )
    if fit.changes:
        changes = [(name, *pair) for name, pair in fit.changes.items()]
        yield Section("Changes", "In SI units.", None, [("Number", "Before", "After"), *changes])
    groups = {
        "Left as in the URDF": fit.unidentified,
        "Changed only to keep the body possible": fit.forced,
        "Known roughly, or only in sums with others": fit.combined,
    }
    if rows := [(title, ", ".join(names)) for title, names in groups.items() if names]:
        text = "The log's motion does not tell these numbers."
        yield Section("Not identified", text, None, [("", "Numbers"), *rows])


def _picture(path: Path) -> Picture:
    with located(path):
        return Picture("image/png", read_bytes(path, _LARGEST))
