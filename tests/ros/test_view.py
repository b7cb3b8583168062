"""`poise up --view`, and the report of its recording."""

import numpy as np
import pytest

from browsing import Browser, address_in
from poise.reports.making import page_for
from ros.running import MARGINS, up, wait_for


def test_the_view_moves_the_goal_and_pushes_over_ros(tmp_path):
    options = "--no-fitter", "--view-at", "0", "--record", str(tmp_path / "bag"), *MARGINS
    with up("arm_reach", *options) as program:
        wait_for(lambda: address_in(program.output) or program.process.poll() is not None)
        with Browser(address_in(program.output)) as browser:
            browser.wait_for(lambda: "Guard: active" in browser.banner)
            goal = [0.4, -0.1, 0.4]
            while browser.positions["/goal"] != pytest.approx(goal):
                # Until the view's node has found the commander, it refuses.
                browser.drag_goal(goal)
                browser.wait_for(lambda old=browser.banner: browser.banner != old)
            browser.wait_for(lambda: ": 0." in browser.banner and "mm and" in browser.banner)
            before = np.array(browser.turns["/robot/0"])
            browser.set("Force (N)", 100.0)
            browser.set("For 0.1 s", "+y")
            browser.wait_for(lambda: np.abs(browser.turns["/robot/0"] - before).max() > 0.005)
        program.interrupt()
        assert program.process.wait() == 0
        assert program.survivors() == [] and "Traceback" not in program.output
    # A busy machine may make plans late, but the end of the nodes is no trip.
    report = page_for(tmp_path / "bag")
    assert not {"trip", "damaged_recording"} & {finding.kind for finding in report.findings}
