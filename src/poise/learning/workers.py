"""Work in other processes through joblib: on this machine, or on a Ray cluster.

Machine code cannot be sent. So a worker gets a recipe, builds from it once, and keeps the result.
"""

import logging
import os
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from poise.core.errors import InputError, require

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# In a worker: the name of its last recipe, with what that built and the folder of its files.
_built: dict[str, tuple[Any, tempfile.TemporaryDirectory[str]]] = {}


class Recipe(Protocol):
    def build(self, folder: Path) -> Any:
        """Return what the work needs. Its files may go into the empty `folder`."""


class Workers:
    """`jobs` processes, or as many as there are cores here or on the cluster, up to `most`."""

    def __init__(self, jobs: int | None, on_ray: bool = False, most: int | None = None) -> None:
        self._closing, self._name = ExitStack(), ""
        self._recipe: Recipe | None = None
        cores = self._join_ray(jobs) if on_ray else cpu_count()
        self.count = min(jobs or cores, most or jobs or cores)
        if on_ray:
            # Given one job, joblib would stay in this process.
            config = parallel_config("ray")
            self.count = max(self.count, min(cores, 2))
        else:
            starting = {"initializer": _serve, "initargs": (os.getpid(),)}
            config = parallel_config("loky", inner_max_num_threads=1, **starting)
        with config:
            self._parallel = self._closing.enter_context(Parallel(self.count, max_nbytes=None))
        if not on_ray:
            self._start()

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def map(
        self, work: Callable[[Any, _Item], _Result], recipe: Recipe, items: Sequence[_Item]
    ) -> list[_Result]:
        """Return `work(built, item)` for each item, where `built` is what the recipe builds."""
        known = recipe is self._recipe
        if not known:
            self._recipe, self._name = recipe, uuid.uuid4().hex
        call = delayed(_work)
        done = self._parallel(call(work, self._name, None if known else recipe, i) for i in items)
        # A worker that is new, or that has had no work yet, asks for the recipe.
        if missed := [item for item, result in zip(items, done, strict=True) if not result]:
            again = iter(self._parallel(call(work, self._name, recipe, item) for item in missed))
            done = [result or next(again) for result in done]
        return [result for (result,) in done]

    def _start(self) -> None:
        """Start the processes with Ctrl-C held back, as they cannot ignore it from the first."""
        # Starting this later would let the signal through again.
        resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._parallel([delayed(int)()])
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _join_ray(self, jobs: int | None) -> int:
        """Return the number of the cluster's cores."""
        if not (address := os.environ.get("RAY_ADDRESS")):
            raise InputError("--backend ray: set RAY_ADDRESS to the address of the cluster's head.")
        ray = require("ray", "ray")
        require("ray.util.joblib", "ray").register_ray()
        if not ray.is_initialized():
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise InputError(f"RAY_ADDRESS: cannot join '{address}': {error}") from None
            self._closing.callback(ray.shutdown)
        cores = int(ray.cluster_resources().get("CPU", 0))
        if cores < (jobs or 1):
            raise InputError(f"--jobs: the cluster at {address} has only {cores} cores.")
        return cores


def _work(
    work: Callable[[Any, _Item], _Result], name: str, recipe: Recipe | None, item: _Item
) -> tuple[_Result, ...]:
    if name not in _built:
        if recipe is None:
            return ()
        folder = tempfile.TemporaryDirectory(prefix="poise-")
        while _built:
            _built.popitem()[1][1].cleanup()
        _built[name] = recipe.build(Path(folder.name)), folder
    return (work(_built[name][0], item),)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        for _, folder in list(_built.values()):
            folder.cleanup()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
