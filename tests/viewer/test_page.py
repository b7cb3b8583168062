"""The page, served from this process to a client on a real socket."""

import http.client
import io
import json
import socket
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from websockets.exceptions import InvalidStatus

from browsing import PATIENCE, Browser, open_socket
from poise.core.errors import InputError
from poise.core.messages import PoseGoal, Status, Stop
from poise.loop.lockstep import Lockstep
from poise.loop.wiring import Setup
from poise.model.tree import Link, Shape
from poise.tasks.task import load_task
from poise.viewer.address import listen, url_of
from poise.viewer.frames import Frame
from poise.viewer.page import Page
from poise.viewer.shapes import picture_of
from poise.viewer.watcher import Watcher
from urdf_text import joint, link, write_robot

MARKUP = "<img src=x onerror=alert(1)>"
STATUS = Status(0.0, 0.0, 0.1, 0.2, "active", "running", "")


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(task, access):
            listener = stack.enter_context(listen("0"))
            address = url_of(listener).removeprefix("http://")
            page = Page(listener, Setup(task), access)
            stack.callback(page.server.stop)
            browser = stack.enter_context(Browser(address))
            browser.wait_for(lambda: browser.find("Position (rad or m)"))
            return page, browser, address

        yield serve


def frame_at(task, q, status=STATUS):
    return Frame(0.0, np.array(q), np.empty(0), np.empty((0, len(q))), task.target, status, "")


def next_touches(page):
    deadline = time.monotonic() + PATIENCE
    while not (touches := page.touches()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return touches


def settle(page, browser):
    """Return once the page has handled all that the browser has sent."""
    marker = page.server.gui.add_checkbox(label := str(time.monotonic()), False)
    browser.set(label, True)
    while not marker.value:
        time.sleep(0.01)


def test_the_picture_stands_where_the_model_says_and_a_real_robot_is_locked(serve):
    task, q = load_task("arm_reach"), [0.3, 0.8, -0.4, 1.1, 0.5, -0.7, 0.2]
    page, browser, _ = serve(task, "real")
    page.show(frame_at(task, q))
    browser.wait_for(lambda: "Guard: active" in browser.banner)
    pose, path = np.eye(4), "/robot"
    for i in range(7):
        path, step = f"{path}/{i}", np.eye(4)
        step[:3, :3] = Rotation.from_quat(np.roll(browser.turns[path], -1)).as_matrix()
        step[:3, 3] = browser.positions.get(path, 0)
        pose = pose @ step
    assert pose == pytest.approx(task.robot.frame_pose(q, task.robot.tree.moving[-1].child))

    assert not browser.find("For 0.1 s")
    browser.drag_goal([0.1, 0.2, 0.3])
    settle(page, browser)
    assert page.touches() == []
    browser.set("Move the real robot", True)
    browser.drag_goal([0.4, 0.2, 0.3], release=False)
    settle(page, browser)
    assert page.touches() == []
    browser.send("TransformControlsDragEndMessage", name="/handle")
    (goal,) = next_touches(page)
    assert isinstance(goal, PoseGoal) and goal.xyz.tolist() == [0.4, 0.2, 0.3]


def test_only_the_view_s_own_page_is_answered(serve):
    _, browser, address = serve(load_task("cartpole_balance"), "look")
    assert "/handle" not in browser.nodes and not browser.find("For 0.1 s")
    port = address.partition(":")[2]
    for origin in ("https://example.org", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(address, origin=origin)

    def get(path, host):
        with closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as connection:
            connection.request("GET", path, headers={"Host": host})
            return connection.getresponse()

    assert get("/", f"example.org:{port}").status == 403
    assert get("/?websocket=elsewhere", address).headers["Location"] == "/"
    own = get("/", f"localhost:{port}")
    assert own.status == 200 and "frame-ancestors 'none'" in own.headers["Content-Security-Policy"]


def test_markup_stays_text_and_a_bad_mesh_costs_only_its_picture(serve, tmp_path):
    name = MARKUP.replace("<", "&lt;")
    (tmp_path / "bad.dae").write_text("not a mesh")
    visuals = "".join(
        f"<visual><geometry><mesh filename='{file}'/></geometry></visual>"
        for file in ("missing.stl", "bad.dae")
    )
    parts = joint(name, "base", name), link(name, extra=visuals)
    urdf = write_robot(tmp_path, *parts)
    settings = {"robot": {"urdf": str(urdf)}, "goal": {"position": {MARKUP: 0.1}}}
    (tmp_path / "task.yaml").write_text(json.dumps(settings))
    task = load_task(tmp_path / "task.yaml")
    page, browser, _ = serve(task, "simulated")
    page.show(frame_at(task, [0.0], replace(STATUS, guard="tripped", reason=MARKUP)))
    browser.wait_for(lambda: "Guard: tripped" in browser.banner)
    assert "&lt;img" in browser.banner and "<img" not in browser.banner
    assert browser.nodes["/robot/0/link1"]["type"] == "GlbMessage"

    # Pulling a link gives the chosen force, along the pull.
    ends = {"start_position": [0.0, 0.0, 0.0], "end_position": [0.0, 30.0, 40.0]}
    mouse = {"start_screen_pos": [0.0, 0.0], "end_screen_pos": [0.0, 0.0], "button": "left"}
    drag = {"name": "/robot/0/link1", "instance_index": None, "modifier": None, **ends, **mouse}
    browser.set("Force (N)", 5.0)
    browser.send("SceneNodeDragMessage", phase="start", **drag)
    (shove,) = next_touches(page)
    assert shove.frame == MARKUP and shove.force == pytest.approx([0, 3, 4])
    browser.send("SceneNodeDragMessage", phase="end", **drag)
    settle(page, browser)
    assert page.touches() == []


def test_a_refusal_is_told_and_the_guard_is_shown_without_an_estimator(serve):
    task = load_task("pendulum_swingup")
    page, browser, _ = serve(task, "simulated")
    browser.wait_for(lambda: "/goal" in browser.positions)
    # The end of the upright pole, which is 0.5 m long and has a ball there.
    assert browser.positions["/goal"] == pytest.approx([0, 0, 0.55], abs=0.05)
    watcher = Watcher(page, Setup(task))
    with Lockstep(Setup(task)) as loop:
        loop.step()
        sent = loop.step([Stop("the door opened")])
        browser.drag_goal([0.5, 0.0, 0.0])
        settle(page, browser)
        watcher.pass_on(loop)
        for message in sent:
            watcher.see(message)
        watcher.show()
        browser.wait_for(lambda: "Refused: The guard has tripped" in browser.banner)
        del loop.components["estimator"]
        for message in (each for _ in range(3 * round(task.rate)) for each in loop.step()):
            watcher.see(message)
    browser.wait_for(lambda: "The picture is old" in browser.banner)
    assert "Guard: tripped" in browser.banner


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae"])
def test_a_mesh_is_scaled_and_placed(tmp_path, suffix):
    trimesh.creation.box([1, 2, 3]).export(file := tmp_path / f"größe 1.{suffix}")
    origin = np.eye(4)
    origin[0, 3] = 5
    shape = Shape("mesh", (0.1, 0.1, 0.2), origin, file)
    picture = picture_of(Link("a", 1.0, np.zeros(3), np.eye(3), (shape,)))
    bounds = trimesh.load_scene(io.BytesIO(picture), "glb").bounds
    assert bounds == pytest.approx(np.array([[4.95, -0.1, -0.3], [5.05, 0.1, 0.3]]))


def test_the_address_is_local_by_default_and_a_bad_one_is_refused():
    with listen(None) as first, listen(None) as second:
        assert {each.getsockname()[0] for each in (first, second)} == {"127.0.0.1"}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address in (str(taken.getsockname()[1]), "web", "70000", "localhost:"):
            with pytest.raises(InputError, match="--view-at"):
                listen(address)
