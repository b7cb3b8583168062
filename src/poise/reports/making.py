"""Chooses the report for a path, and writes it."""

import os
import tempfile
from pathlib import Path

from poise.calibration.folder import REPORT
from poise.core.errors import InputError
from poise.core.folders import check_out_file
from poise.learning.folder import CHECKPOINT
from poise.reports.fitted import fit_page
from poise.reports.learned import learning_page
from poise.reports.page import BEGINNING, Page
from poise.reports.recorded import recording_page

NAME = "report.html"
_MEND = "Give a folder that --record, `poise fit` or `poise learn` made."


def page_for(path: Path) -> Page:
    """Return the report of a recording, or of the folder of a fit or of a learning run."""
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path}: there is no such folder. {_MEND}")
    if not path.is_dir() or any(path.glob("*.mcap")):
        return recording_page(path)
    if checkpoints := [*path.glob(CHECKPOINT), *path.glob(f"seed-*/{CHECKPOINT}")]:
        return learning_page(checkpoints)
    if os.path.exists(path / REPORT):  # noqa: PTH110
        return fit_page(path)
    raise InputError(f"{path}: it holds no recording, fit or learning run. {_MEND}")


def write_report(path: Path, out: Path | None, overwrite: bool) -> tuple[Page, Path]:
    """Return the report of `path` and its file. Unasked, it replaces only an earlier report."""
    try:
        out = out or (path if path.is_dir() else path.parent) / NAME
        check_out_file(out, overwrite or _is_report(out))
        page = page_for(path)
        content = page.html()
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent) as folder:
            (draft := Path(folder, NAME)).write_bytes(content)
            draft.replace(out)
    except OSError as error:
        raise InputError(f"{out or path}: {error.strerror}. Give another --out.") from None
    return page, out


def _is_report(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return opened.read(len(BEGINNING)) == BEGINNING
