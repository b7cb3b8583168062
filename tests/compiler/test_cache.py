"""The disk cache: what hits, what misses, and what survives."""

import subprocess
import sys

import numpy as np
import pytest

from poise.compiler import cache as caching
from poise.compiler.cache import cached
from poise.core.errors import InputError
from poise.model.robot import Robot
from poise.model.urdf import read_urdf
from urdf_text import joint, link, write_robot


def fetch(key, contents):
    return cached("a test", __name__, key, lambda: contents)


def entries(cache):
    return {path for path in (cache / "code").iterdir() if not path.suffix}


def test_a_hit_does_not_build_and_another_key_misses():
    assert [fetch(1, b"one"), fetch(1, b"again"), fetch(2, b"two")] == [b"one", b"one", b"two"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: own[:-1] + b"?",
        lambda own, other: own[:-1],
        lambda own, other: own[:10],
        lambda own, other: b"",
        lambda own, other: other,
    ],
    ids=["changed", "truncated", "half a seal", "empty", "swapped"],
)
def test_a_damaged_entry_is_rebuilt_once(cache, damage):
    fetch(1, b"one")
    (own,) = entries(cache)
    fetch(2, b"two")
    (other,) = entries(cache) - {own}
    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
    assert [fetch(1, b"rebuilt"), fetch(1, b"again")] == [b"rebuilt", b"rebuilt"]


def test_a_build_that_fails_leaves_nothing_behind():
    with pytest.raises(ZeroDivisionError):
        cached("a test", __name__, 1, lambda: bytes(1 // 0))
    assert fetch(1, b"sound") == b"sound"


@pytest.mark.parametrize("part", ["_toolchain", "_source"])
def test_other_libraries_or_source_miss(monkeypatch, part):
    fetch(1, b"old")
    monkeypatch.setattr(caching, part, lambda *_: "changed")
    assert fetch(1, b"new") == b"new"


def test_a_model_that_differs_in_its_twelfth_digit_misses(tmp_path, cache):
    for length, count in [(0.2, 1), (0.2, 1), (0.2 + 1e-12, 2)]:
        path = write_robot(tmp_path, joint("j", "base", "a"), link("a", xyz=(0, 0, -length)))
        weight = Robot(read_urdf(path)).gravity([np.pi / 2])
        assert weight == pytest.approx([9.81 * length], rel=1e-14, abs=0)
        assert len(entries(cache)) == count


def test_a_folder_that_cannot_be_made_is_named_with_the_mend(cache):
    cache.write_text("a file in the way")
    with pytest.raises(InputError, match="Set POISE_CACHE") as error:
        fetch(1, b"one")
    assert str(cache) in str(error.value)


RACE = """
import os, sys, time
from poise.compiler.cache import cached

def build():
    time.sleep(0.5)
    return str(os.getpid()).encode()

print("ready", flush=True)
sys.stdin.read()
print(cached("a test", __name__, 1, build).decode())
"""


def test_of_processes_that_start_together_one_builds():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", RACE], **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    builders = set()
    for racer in racers:
        with racer:
            builders.add(int(racer.stdout.read()))
    assert len(builders) == 1 and builders < {racer.pid for racer in racers}


SMALL_PROGRAM = """
import sys
import poise

poise.process_of(lambda x, u, dt: x + dt * u, 1, [[1.0]])
gain = poise.finite_horizon_lqr([[1]], [[1]], [[1]], [[1]], 1).gains.item()
print(gain, "numba" in sys.modules)
"""


def test_a_warm_process_builds_nothing_and_never_imports_numba(cache):
    command = [sys.executable, "-c", SMALL_PROGRAM]
    assert subprocess.check_output(command, text=True, timeout=120) == "-0.5 True\n"
    built = entries(cache)
    assert subprocess.check_output(command, text=True, timeout=120) == "-0.5 False\n"
    assert entries(cache) == built
