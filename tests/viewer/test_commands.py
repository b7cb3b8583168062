"""`--view` on real commands."""

import json
import os
import signal
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest

from browsing import Browser, address_in
from poise.cli.verdicts import as_fields
from poise.core.messages import Estimate
from poise.loop.lockstep import run_episode
from poise.loop.wiring import Setup
from poise.tasks.learned import FILE
from poise.tasks.task import load_task
from poise.viewer.piped import Pipe
from poise.viewer.watcher import Pace
from ros.running import PATIENCE, POISE, Program, wait_for

CART = "/robot/0"


@contextmanager
def viewed(*arguments, first=lambda program: None):
    with Program(POISE, *map(str, arguments), "--view-at", "0", "--json") as program:
        wait_for(lambda: address_in(program.output) or program.process.poll() is not None)
        first(program)
        with Browser(address_in(program.output)) as browser:
            yield program, browser


def test_a_frozen_view_changes_nothing_and_a_replay_shows_the_run(tmp_path):
    task, bag = ("cartpole_swingup", "--set", "duration=1.5"), tmp_path / "bag"
    with viewed("run", *task, "--record", bag) as (program, browser):
        browser.wait_for(lambda: "Guard: " in browser.banner)
        (view,) = set(program.survivors()) - {program.process.pid}
        os.kill(view, signal.SIGSTOP)
        program.process.wait(PATIENCE)
        fields = json.loads(program.stdout)
        assert program.survivors() == []
    alone = run_episode(Setup(load_task(task[0], task[2:])))
    assert fields.items() >= as_fields(alone).items()

    with viewed("replay", bag) as (program, browser):
        browser.wait_for(lambda: abs(browser.positions.get(CART, [0])[0]) > 0.1)
        assert "/handle" not in browser.nodes
        assert program.process.wait(PATIENCE) == 0 and json.loads(program.stdout)["identical"]


def test_a_run_follows_a_dragged_goal_and_feels_a_push():
    with viewed("run", "cartpole_balance", "--set", "duration=600") as (program, browser):
        browser.wait_for(lambda: "Guard: " in browser.banner and "/goal" in browser.positions)
        _, y, z = browser.positions["/goal"]
        browser.drag_goal([0.5, y, z])
        browser.wait_for(lambda: browser.positions["/goal"][0] == pytest.approx(0.5, abs=1e-3))
        browser.wait_for(lambda: browser.positions[CART][0] > 0.4)
        browser.set("Force (N)", 10.0)
        browser.set("For 0.1 s", "+x")
        # The pole tilts by more than half a radian.
        browser.wait_for(lambda: abs(browser.turns[f"{CART}/1"][0]) > 0.25)
        program.interrupt()
        program.process.wait(PATIENCE)
        assert program.survivors() == [] and "Traceback" not in program.output


def test_learning_shows_its_curve_and_a_rehearsal(tmp_path):
    method = "--method", "reinforce", "--budget", 80_000, "--out", tmp_path

    def pause(program):
        # The view gives way to the learner, and so would start slowly on a busy machine.
        wait_for((tmp_path / FILE).exists)
        program.process.send_signal(signal.SIGSTOP)

    with viewed("learn", "cartpole_balance", *method, first=pause) as (program, browser):
        browser.wait_for(lambda: "A rehearsal of what" in browser.banner)
        browser.wait_for(lambda: browser.controls[browser.find("Cost")]["visible"])
        program.process.send_signal(signal.SIGCONT)
        program.interrupt()
        assert program.process.wait(PATIENCE) == 130 and program.survivors() == []


def test_a_simulated_clock_is_held_to_real_time_but_a_gap_is_not_waited_out():
    pace, began = Pace(), time.monotonic()
    for stamp in (5.0, 5.1, 5.2, 900.0, 0.0):
        pace.keep(Estimate(stamp, *np.zeros((3, 1)), stamp, False))
    assert 0.2 <= time.monotonic() - began < 60


def test_what_the_other_end_has_no_room_for_is_dropped():
    ends = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ends[0], ends[1]:
        sender, receiver = map(Pipe, ends)
        for i in range(2000):
            sender.send([i, bytes(4000)])
        assert 0 < len(receiver.receive()) < 2000
        sender.send("next")
        assert receiver.receive() == ["next"]
