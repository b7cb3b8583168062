"""Uses the view in real headless Chromium, and leaves screenshots in a folder.

It needs `pip install playwright` and `chromium` on the PATH. It drags the goal and pulls the robot
with the mouse, and fails if the page asks another host for anything, or a script fails.

    python benchmarks/view_browser.py OUT [TASK] [--set ...]
"""

import re
import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

FLAGS = "--disable-quic --no-first-run --disable-background-networking --disable-sync"
FLAGS += " --disable-component-update --enable-unsafe-swiftshader"
WIDTH, HEIGHT, SCENE_WIDTH = 1200, 800, 780


def pixels(page, chosen):
    """Return the places in the scene whose red, green and blue are `chosen`, as rows of x, y."""
    image = np.asarray(Image.open(BytesIO(page.screenshot())).convert("RGB")).astype(int)
    return np.argwhere(chosen(*np.moveaxis(image[:, :SCENE_WIDTH], 2, 0)))[:, ::-1]


def millimetres(page):
    return float(re.search(r"([\d.]+) mm and", page.inner_text("body"))[1])


def drag(page, start, by):
    page.mouse.move(*map(float, start))
    page.wait_for_timeout(300)
    page.mouse.down()
    page.mouse.move(*map(float, start + by), steps=3)
    page.wait_for_timeout(1000)


def use(page, out):
    page.get_by_text("Guard: active").wait_for()
    page.add_style_tag(content=".mantine-Notification-root { display: none }")
    page.wait_for_timeout(4000)
    page.screenshot(path=out / "start.png")

    def red(r, g, b):
        return (r > 220) & (g < 90) & (b < 130)

    # The head of the handle's x arrow.
    before = pixels(page, red)
    drag(page, before[before[:, 0].argmax()] - [8, 2], np.array([90, 15]))
    page.screenshot(path=out / "dragging.png")
    page.mouse.up()
    page.wait_for_timeout(4000)
    moved = np.linalg.norm(pixels(page, red).mean(axis=0) - before.mean(axis=0))
    print(f"The goal moved by {moved:.0f} pixels. The robot is {millimetres(page)} mm from it.")
    assert moved > 20

    # The robot is all that is neither white nor a thin line.
    solid = pixels(page, lambda r, g, b: (r + g + b < 540) & ~red(r, g, b))
    near = np.abs(solid[::20, None] - solid[None]).max(axis=2) < 6
    inside = solid[::20][near.sum(axis=1) >= 110]
    drag(page, inside[len(inside) // 3], np.array([-200, 0]))
    page.screenshot(path=out / "pulling.png")
    page.mouse.up()
    page.get_by_role("button", name="+x").click()
    page.wait_for_timeout(1000)
    page.screenshot(path=out / "pushed.png")


def main(out, task="arm_reach", *options):
    (out := Path(out)).mkdir(parents=True, exist_ok=True)
    command = [Path(sys.executable).with_name("poise"), "run", task, "--set", "duration=600"]
    with (
        subprocess.Popen([*command, "--view-at", "0", *options], stderr=subprocess.PIPE) as poise,
        sync_playwright() as playwright,
    ):
        try:
            url = next(line for line in poise.stderr if b"View: " in line).split()[1].decode()
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=FLAGS.split()
            )
            page, asked, errors = browser.new_page(), [], []
            page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
            page.set_default_timeout(120_000)
            page.on("request", lambda request: asked.append(request.url))
            page.on("websocket", lambda socket: asked.append(socket.url))
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on(
                "console", lambda said: "Security Policy" in said.text and errors.append(said.text)
            )
            page.goto(url)
            use(page, out)
        finally:
            poise.terminate()
            print("Errors:", errors)
    hosts = {urlsplit(each).netloc for each in asked} - {""}
    print("Hosts asked:", hosts)
    assert hosts == {urlsplit(url).netloc} and not errors


if __name__ == "__main__":
    main(*sys.argv[1:])
