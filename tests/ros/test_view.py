"""`poise up --view`, and the report of its recording."""

import time

import pytest

from browsing import PATIENCE, Browser, address_in
from poise.reports.making import page_for
from ros.running import MARGINS, up, wait_for

# A pole that hangs stays so on the busiest machine.
HANGING = "cartpole_swingup", "--set", "goal.position.hinge=0"


def test_the_view_moves_the_goal_and_pushes_over_ros(tmp_path):
    options = "--no-fitter", "--view-at", "0", "--record", str(tmp_path / "bag"), *MARGINS
    with up(*HANGING, *options) as program:
        wait_for(lambda: address_in(program.output) or program.process.poll() is not None)
        with Browser(address_in(program.output)) as browser:
            browser.wait_for(lambda: "Guard: active" in browser.banner)

            def repeat(action, until):
                """The view's node may not have found the others yet."""
                deadline = time.monotonic() + PATIENCE
                while not until():
                    assert time.monotonic() < deadline
                    action()
                    browser.wait_for(lambda old=browser.banner: browser.banner != old)

            goal = [0.2, *browser.positions["/goal"][1:]]
            repeat(
                lambda: browser.drag_goal(goal),
                lambda: browser.positions["/goal"] == pytest.approx(goal, abs=1e-3),
            )
            browser.wait_for(lambda: browser.positions["/robot/0"][0] > 0.1)
            browser.set("Force (N)", 10.0)
            # The pole tilts by more than half a radian.
            repeat(
                lambda: browser.set("For 0.1 s", "+x"),
                lambda: abs(browser.turns["/robot/0/1"][2]) > 0.25,
            )
        program.interrupt()
        assert program.process.wait(PATIENCE) == 0
        assert program.survivors() == [] and "Traceback" not in program.output
    # A busy machine may make plans late, but the end of the nodes is no trip.
    kinds = {finding.kind for finding in page_for(tmp_path / "bag").findings}
    assert not kinds & {"trip", "damaged_recording"}
