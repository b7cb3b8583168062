"""The folder of a run, or of a run for each seed. It is in order whenever the process is killed.

Each file is replaced all at once, the checkpoint first. All the others follow from that one.
"""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from poise.core.errors import InputError, located
from poise.core.files import read_bytes
from poise.core.folders import check_out_folder
from poise.learning.checkpoint import Checkpoint
from poise.learning.curve import picture, table
from poise.learning.state import DAMAGED, from_bytes, to_bytes
from poise.tasks.learned import FILE

CHECKPOINT, TABLE, PICTURE = "checkpoint.safetensors", "curve.csv", "curve.png"
EARLIER = "earlier-run"
"""Holds what --overwrite replaces, until the new run has a result."""

_DRAFT = "writing.draft"
_LARGEST = 2**31


class RunFolder:
    def __init__(self, path: Path, *, several: bool, overwrite: bool, resume: bool) -> None:
        """Raises `InputError` if this would lose anything unasked. It changes nothing yet."""
        if overwrite and resume:
            raise InputError("Give --resume to go on, or --overwrite to start again, not both.")
        self.path, self._several, self._resume = path, several, resume
        self._stored = [file for file in _files(path) if file.name == CHECKPOINT]
        if self._stored and not (overwrite or resume):
            raise InputError(
                f"--out: {path} holds a run. Add --resume or --overwrite, or give a new folder."
            )
        check_out_folder(path, overwrite or resume)
        if resume and not self._stored and any(file.name == FILE for file in _files(path)):
            raise InputError(f"--resume: {path} holds a result, and no {CHECKPOINT} to go on from.")

    def place(self, seed: int) -> Path:
        return self.path / f"seed-{seed}" if self._several else self.path

    def starts(self, fresh: Sequence[Checkpoint]) -> list[Checkpoint]:
        """Return where each run begins: with --resume at its checkpoint, if it has one."""
        runs = {self.place(run.seed) / CHECKPOINT: run for run in fresh}
        for file in self._stored if self._resume else ():
            with located(f"--resume: {file}"):
                if file not in runs:
                    raise InputError("it is of a run with another --seed or --seeds. Repeat those.")
                if not isinstance(stored := from_bytes(read_bytes(file, _LARGEST)), Checkpoint):
                    raise InputError(DAMAGED)
                runs[file] = stored.continued(runs[file])
        return list(runs.values())

    @contextmanager
    def opened(self, runs: Sequence[Checkpoint]) -> Iterator[None]:
        """Make the folder that of `runs`. Bad input before any round puts back what was there."""
        new = [place for place in (self.path, *self.path.parents) if not place.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        with _locked(self.path):
            self._untouched = not any(run.rounds for run in runs)
            if not self._resume:
                self._set_aside()
            _remove(self.path, [file for file in _files(self.path) if file.name == PICTURE])
            for run in runs:
                self.store(run)
            try:
                yield
            except InputError:
                if self._untouched:
                    _remove(self.path, _files(self.path))
                    _move(self.path / EARLIER, self.path)
                    for place in new:
                        with suppress(OSError):
                            place.rmdir()
                raise

    def store(self, run: Checkpoint) -> None:
        place = self.place(run.seed)
        _write(place / CHECKPOINT, to_bytes(run))
        if run.rounds:
            self._untouched = False
            _write(place / TABLE, table(run))
        if run.result is not None:
            _write(place / FILE, run.result)
            _remove(self.path, _files(self.path / EARLIER))

    def draw(self, runs: Sequence[Checkpoint]) -> None:
        """Plot the learning curves of all the runs together."""
        _write(self.path / PICTURE, picture(runs))

    def _set_aside(self) -> None:
        ours, earlier = _files(self.path), self.path / EARLIER
        if any(file.name == FILE for file in ours):
            _move(self.path, earlier)
        else:
            _remove(self.path, ours)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"--out: another run is writing to {folder}.") from None
        yield
    finally:
        os.close(handle)


def _files(folder: Path) -> list[Path]:
    """Return the files that runs have written there, results first. No other is ever touched."""
    if not os.path.isdir(folder):  # noqa: PTH112
        return []
    seeds = [each for each in sorted(folder.glob("seed-*")) if each.name[5:].isdigit()]
    names = FILE, PICTURE, TABLE, _DRAFT, CHECKPOINT
    return [p / name for name in names for p in (folder, *seeds) if os.path.isfile(p / name)]  # noqa: PTH113


def _write(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(exist_ok=True)
        with (draft := file.with_name(_DRAFT)).open("wb") as opened:
            opened.write(content)
            opened.flush()
            os.fsync(opened.fileno())
        draft.replace(file)
    except OSError as error:
        raise InputError(
            f"--out: {file} cannot be written ({error.strerror}). Mend that, and add --resume."
        ) from None


def _move(source: Path, target: Path) -> None:
    for file in (files := _files(source)):
        (moved := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        file.replace(moved)
    _remove(target if target in source.parents else source, files)


def _remove(root: Path, files: Sequence[Path]) -> None:
    """Delete `files`, and the folders under `root` that this leaves empty."""
    for file in files:
        file.unlink(missing_ok=True)
        for place in file.relative_to(root).parents[:-1]:
            with suppress(OSError):
                (root / place).rmdir()
