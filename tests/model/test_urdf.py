import math
import re

import numpy as np
import pinocchio as pin
import pytest

from poise.core.errors import InputError
from poise.model.poses import pose_from, rpy_of
from poise.model.urdf import find_urdf, read_urdf
from urdf_text import LIMIT, chain, joint, link, mimic, write_robot

MESH = '<visual><geometry><mesh filename="{}"/></geometry></visual>'


@pytest.mark.parametrize("pitch", [0.4, math.pi / 2, -math.pi / 2, 2.5])
def test_poses_agree_with_pinocchio_and_survive_a_round_trip(pitch):
    pose = pose_from([1, 2, 3], [0.3, pitch, -1.1])
    np.testing.assert_allclose(pose[:3, :3], pin.rpy.rpyToMatrix(0.3, pitch, -1.1), atol=1e-14)
    np.testing.assert_allclose(pose_from([1, 2, 3], rpy_of(pose)), pose, atol=1e-14)


def test_rotated_inertial_and_long_axis_agree_with_pinocchio(tmp_path):
    body = link("a", 2, (0.1, 0.2, 0.3), (0.3, 0.4, 0.5), (0.5, -1, 2))
    path = write_robot(tmp_path, body, joint("j", "base", "a", axis=(0, 3, 4), rpy=(1, 2, 3)))
    tree, model = read_urdf(path), pin.buildModelFromUrdf(str(path))
    np.testing.assert_allclose(tree.links["a"].inertia, model.inertias[1].inertia, atol=1e-14)
    np.testing.assert_allclose(tree.links["a"].center, model.inertias[1].lever, atol=1e-14)
    np.testing.assert_allclose(tree.joints[0].origin, model.jointPlacements[1], atol=1e-14)
    np.testing.assert_allclose(tree.joints[0].axis, [0, 0.6, 0.8])


def test_joints_are_depth_first_with_children_in_the_files_order(tmp_path):
    edges = [("b", "c"), ("base", "z"), ("base", "b"), ("z", "y")]
    parts = [joint(child, parent, child) + link(child) for parent, child in edges]
    assert [j.name for j in read_urdf(write_robot(tmp_path, *parts)).joints] == list("zybc")


def test_world_need_not_be_declared_and_a_bare_link_is_massless(tmp_path):
    tree = read_urdf(write_robot(tmp_path, joint("weld", "world", "base", "fixed", axis=(0, 0, 0))))
    assert tree.root == "world"
    assert tree.links["base"].mass == 0
    assert not tree.links["base"].inertia.any()


def test_absent_limits_are_infinite_and_a_continuous_joint_has_no_bounds(tmp_path):
    bare, limited = read_urdf(write_robot(tmp_path, *chain("", LIMIT, kind="continuous"))).joints
    assert (bare.role, bare.effort_limit, bare.velocity_limit) == ("passive", math.inf, math.inf)
    assert (limited.role, limited.effort_limit, limited.upper) == ("driven", 5, math.inf)


def test_a_mimic_chain_is_resolved_to_its_final_leader(tmp_path):
    parts = chain(mimic("j2", 3, 0.5), mimic("j3", -2, 0.1), LIMIT)
    tie = read_urdf(write_robot(tmp_path, *parts)).joints[0].mimic
    assert (tie.joint, tie.multiplier, tie.offset) == ("j3", -6, pytest.approx(0.8))


def test_only_shapes_whose_mesh_is_missing_are_dropped(tmp_path):
    package = tmp_path / "my_robot"
    (package / "urdf").mkdir(parents=True)
    (package / "a.stl").touch()
    names = ["package://my_robot/a.stl", "../a.stl", "file://$(find my_robot)/a.stl"]
    names += ["package://absent/a.stl", "b.stl", "$(find absent)/a.stl", "x" * 5000]
    body = link("a", extra="".join(map(MESH.format, names)))
    tree = read_urdf(write_robot(package / "urdf", body, joint("j", "base", "a")))
    assert [shape.mesh for shape in tree.links["a"].visuals] == [package / "a.stl"] * 3


@pytest.mark.parametrize("variable", ["AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"])
def test_xacro_takes_arguments_and_finds_packages_without_ros(tmp_path, monkeypatch, variable):
    package = tmp_path / "prefix/share/parts"
    package.mkdir(parents=True)
    monkeypatch.setenv(variable, str(package.parents[variable == "AMENT_PREFIX_PATH"]))
    (package / "a.xacro").write_text(f"<robot>{link('a', '${2 * $(arg mass)}')}</robot>")
    path = write_robot(
        tmp_path,
        '<xacro:arg name="mass" default="1"/><xacro:include filename="$(find parts)/a.xacro"/>',
        joint("j", "base", "a"),
        "<gazebo><parameters>$(find absent)/a.yaml</parameters></gazebo>",
    )
    assert read_urdf(path, {"mass": "3"}).links["a"].mass == 6
    assert find_urdf("package://parts/a.xacro", tmp_path) == package / "a.xacro"
    path.write_text(read_urdf(path).description)
    assert "xacro" not in path.read_text()
    assert read_urdf(path).links["a"].mass == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(tmp_path, encoding):
    path = write_robot(tmp_path, link("bräs", "${1 + 1}"), joint("j", "base", "bräs"))
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert read_urdf(path).links["bräs"].mass == 2


def test_a_file_beside_the_task_wins_over_a_bundled_one(tmp_path):
    assert find_urdf("arm", tmp_path) == find_urdf("arm.urdf", tmp_path)
    own = write_robot(tmp_path, name="arm.urdf")
    assert find_urdf("arm.urdf", tmp_path) == own == find_urdf(str(own), tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("reference", "message"),
    [("cartpol", "mean 'cartpole'"), ("a/b.urdf", "no file"), ("package://p/a", "package 'p'")],
)
def test_a_missing_urdf_is_explained(tmp_path, reference, message):
    with pytest.raises(InputError, match=message):
        find_urdf(reference, tmp_path)


BROKEN = {
    "joint 'j1': a floating joint is not supported": chain("", kind="floating"),
    "joint 'j1': a planar joint": chain("", kind="planar"),
    "Did you mean 'revolute'": chain("", kind="revolut"),
    "link 'base': is defined twice": [link("base")],
    "joint 'j1': is defined twice": [*chain(""), joint("j1", "base", "l1")],
    "joint 'j': unknown link 'bas'. Did you mean 'base'": [link("a"), joint("j", "bas", "a")],
    "joint 'j': closes a loop": [*chain("", ""), joint("j", "base", "l2")],
    "joint 'j1': its parents form a loop": [*chain(""), joint("j", "l1", "base")],
    "joint 'j': its parents form a loop": [link("a"), joint("j", "a", "a")],
    "'base' and 'a' are not connected": [link("a")],
    "link 'a': <mass value=\"-1\"> is negative": [link("a", -1)],
    "link 'a': <mass value=\"nan\">": [link("a", "nan")],
    '<mass value="0,5">': [link("a", "0,5")],
    "write 3 finite numbers": [link("a", xyz=(1, 2))],
    '<limit effort="NaN">': chain('<limit effort="NaN"/>'),
    '<dynamics damping="-1"> is negative': chain('<dynamics damping="-1"/>'),
    "has 2 <limit> elements": chain(LIMIT + LIMIT),
    "<axis> has no direction": [link("a"), joint("j", "base", "a", axis=(0, 0, 0))],
    "<joint> has no <parent>": ['<joint name="j" type="fixed"/>'],
    "<link> has no name": ["<link/>"],
    "joint 'j1': <mimic>: unknown joint 'j9'": chain(mimic("j9")),
    "<mimic> runs in a circle": chain(mimic("j2"), mimic("j3"), mimic("j2")),
    "not valid XML: mismatched tag: line 4": ["<link>"],
    "the package 'absent' was not found": ['<xacro:include filename="$(find absent)/a.xacro"/>'],
    "robot.xacro_args": [link("a", "$(arg mass)")],
    "calls itself": ['<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'],
    "more than 50 deep": ["<a>" * 5000 + "</a>" * 5000],
    "the limit is 1000": [f'<link name="l{i}"/>' for i in range(1000)],
    "larger than the limit": [" " * 5_000_000],
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_named_with_its_fault(tmp_path, message):
    path = write_robot(tmp_path, *BROKEN[message])
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        read_urdf(path)


@pytest.mark.parametrize("content", [b"", b"\x00\xff\x89PNG", b"<sdf/>", b"<robot/>"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.urdf").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.urdf: "):
        read_urdf(tmp_path / "a.urdf")


def test_the_longest_chain_needs_no_recursion(tmp_path):
    assert len(read_urdf(write_robot(tmp_path, *chain(*[""] * 999, kind="fixed"))).joints) == 999
