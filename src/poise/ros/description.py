"""The robot's URDF as ROS 2's viewers need it, and a URDF taken from `robot_description`."""

import hashlib
import json
import multiprocessing
import os
import signal
from collections.abc import Sequence
from multiprocessing.connection import Connection
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from filelock import FileLock
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from poise.core.errors import InputError, located
from poise.model.document import is_plain
from poise.model.packages import PACKAGE_SCHEME, locate
from poise.model.poses import resting_pose, rpy_of
from poise.model.tree import Joint, Tree
from poise.ros.environment import ros_cache
from poise.ros.signals import end_with_parent, on_stop
from poise.ros.visitor import arguments_for, spin_until, visitor

TOPIC = "robot_description"
QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_FOLDER = "descriptions"
_PATIENCE = 10.0


def description_of(tree: Tree) -> str:
    """Return URDF text in which `joint_states` places every link, and meshes have addresses."""
    robot = ElementTree.fromstring(tree.description)
    locked = {joint.name: joint for joint in tree.joints if joint.role == "locked"}
    for element in robot.findall("joint"):
        if joint := locked.get(element.attrib["name"].strip()):
            _fix(element, joint)
    if all(link.get("name") != tree.root for link in robot.findall("link")):
        robot.insert(0, Element("link", name=tree.root))
    for mesh in robot.iterfind("link//mesh[@filename]"):
        name = mesh.attrib["filename"]
        if not name.startswith(PACKAGE_SCHEME) and (path := locate(name, tree.path.parent)):
            mesh.set("filename", f"file://{path.resolve()}")
    return ElementTree.tostring(robot, encoding="unicode")


def came_from_topic(tree: Tree) -> bool:
    """Return whether another program publishes this robot's description."""
    return tree.path.parent == (ros_cache() / _FOLDER).resolve()


def root_link(description: str) -> str:
    """Return the link of a URDF that no joint carries."""
    robot = ElementTree.fromstring(description)
    carried = {child.get("link") for child in robot.iterfind("joint/child")}
    parents = (parent.attrib["link"] for parent in robot.iterfind("joint/parent"))
    return next(link for link in parents if link not in carried)


def await_description(node: Node) -> str:
    """Return the text on `robot_description`, spinning `node` until it comes."""
    heard: list[String] = []
    topic = node.create_subscription(String, TOPIC, heard.append, QOS).topic_name
    if not spin_until(node, lambda: heard, _PATIENCE):
        raise InputError(
            f"No robot was published on {topic} within {_PATIENCE:.0f} s. Start its publisher, "
            "such as robot_state_publisher, in this namespace and with transient local durability."
        )
    return str(heard[0].data)


def override_from_topic(namespace: str) -> str:
    """Return the override that gives a task the robot on `robot_description`, however old.

    A child process listens, so that this one has no middleware threads and can still fork.
    """
    context, ros_arguments = multiprocessing.get_context("fork"), arguments_for(namespace)
    reader, writer = context.Pipe(duplex=False)
    listener = context.Process(target=_listen, args=(ros_arguments, os.getpid(), writer))
    listener.start()
    writer.close()
    try:
        answer = reader.recv()
    except EOFError:
        answer = InputError(f"Could not listen to {TOPIC}. Check the ROS 2 settings named above.")
    finally:
        listener.terminate()
        listener.join()
    if isinstance(answer, InputError):
        raise answer
    # xacro evaluates Python, and anyone on the network may have sent this.
    with located(TOPIC):
        if not is_plain(answer):
            raise InputError("it holds xacro. Publish the expanded URDF.")
    path = ros_cache() / _FOLDER / f"{TOPIC}_{hashlib.sha256(answer).hexdigest()[:16]}.urdf"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.is_file() or path.read_bytes() != answer:
            path.write_bytes(answer)
    return f"robot.urdf={json.dumps(str(path.resolve()), ensure_ascii=False)}"


def _listen(ros_arguments: Sequence[str], parent: int, answer: Connection) -> None:
    on_stop(signal.SIG_DFL)
    end_with_parent(parent)
    try:
        with visitor("description", ros_arguments) as node:
            answer.send(await_description(node).encode())
    except InputError as error:
        answer.send(error)


def _fix(element: Element, joint: Joint) -> None:
    element.clear()
    element.attrib.update(name=joint.name, type="fixed")
    SubElement(element, "parent", link=joint.parent)
    SubElement(element, "child", link=joint.child)
    pose = resting_pose(joint)
    xyz, rpy = (" ".join(map(str, part)) for part in (pose[:3, 3].tolist(), rpy_of(pose)))
    SubElement(element, "origin", xyz=xyz, rpy=rpy)
