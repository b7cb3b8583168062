"""`poise workspace`, and the executables that the launch file starts."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from poise_interfaces.msg import Command

from poise.core.errors import InputError
from poise.loop.wiring import ALL_PARTS
from poise.ros.workspace import build_workspace
from ros.running import MARGINS, PATIENCE, POISE, Program, client_of


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "notes.txt").write_text("mine")
    subprocess.run([POISE, "workspace", folder], check=True)
    return folder


def sourced(workspace, *command):
    setup = workspace / "install" / "setup.bash"
    return Program("bash", "-c", 'source "$0" && exec "$@"', setup, *command)


def executable(workspace, name):
    return workspace / "install" / "poise_bringup" / "lib" / "poise_bringup" / name


def test_a_sourced_workspace_has_the_messages_the_launch_file_and_the_robots(workspace):
    script = (
        "from poise_interfaces.msg import Plan; Plan.__import_type_support__();"
        "from ament_index_python import get_package_share_path as share;"
        "print(*(file.name for file in share('poise_bringup').rglob('*')))"
    )
    with sourced(workspace, sys.executable, "-c", script) as python:
        assert python.process.wait(PATIENCE) == 0
        assert {"sim.launch.py", "poise.rviz", "cartpole.urdf"} <= set(python.stdout.split())
    assert (workspace / "notes.txt").read_text() == "mine"


def test_nodes_started_one_by_one_close_the_loop(workspace):
    options = ["cartpole_swingup", "--set=duration=1.5", "--use-sim-time=true", *MARGINS]
    with sourced(workspace, executable(workspace, "graph"), *options) as graph:
        assert graph.process.wait(PATIENCE) == 0
        answer = json.loads(graph.stdout)
    assert list(answer["nodes"]) == [part.name for part in ALL_PARTS]
    assert answer["dispensable"] == ["fitter"]
    assert f'<link name="{answer["root"]}"' in answer["description"]

    remap = ["--ros-args", "-r", "__ns:=/cart"]
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(
                sourced(workspace, executable(workspace, "node"), *arguments, *remap)
            )
            for arguments in reversed(answer["nodes"].values())
        ]
        with client_of(nodes[0], "cart") as client:
            client.listen(Command, "poise/command")
            client.wait_for(lambda: "from the goal" in nodes[-1].output)
        for node in nodes:
            node.interrupt()
        assert [node.process.wait(20) for node in nodes] == [0] * len(nodes)


def test_the_launch_files_check_refuses_a_bad_task(workspace):
    with sourced(workspace, executable(workspace, "graph"), "arm_reach", "--set=rat=3") as graph:
        assert graph.process.wait(PATIENCE) == 2
        assert "'rate'" in graph.output


def test_an_executable_built_for_a_python_without_poise_names_it(workspace, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    script = executable(workspace, "node").read_text().replace(sys.prefix, str(tmp_path))
    with Program("sh", "-c", script) as node:
        assert node.process.wait(PATIENCE) == 1
        assert f"built for {tmp_path}" in node.output


def test_someone_elses_build_is_left_alone(tmp_path):
    theirs = tmp_path / "install" / "setup.bash"
    theirs.parent.mkdir()
    theirs.write_text("theirs")
    with pytest.raises(InputError, match="did not make"):
        build_workspace(tmp_path)
    assert sorted(tmp_path.rglob("*")) == [theirs.parent, theirs]


def test_a_missing_compiler_names_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(InputError, match="apt install build-essential"):
        build_workspace(tmp_path)
