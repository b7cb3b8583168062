"""Publishes what RViz shows: the robot's description, its planned path and its goal."""

from contextlib import suppress
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from poise.core.errors import InputError
from poise.core.messages import Aim, Plan
from poise.loop.wiring import Setup
from poise.ros import description
from poise.ros.markers import Artist
from poise.ros.topics import TOPICS
from poise.wire.convert import Converter

_PERIOD = 0.1


def attach(node: Node, setup: Setup) -> None:
    """Have `node` publish `robot_description`, and `poise/markers` while anyone subscribes."""
    tree = setup.task.robot.tree
    if not description.came_from_topic(tree):
        publisher = node.create_publisher(String, description.TOPIC, description.QOS)
        publisher.publish(String(data=description.description_of(tree)))
    node.create_timer(_PERIOD, _Markers(node, setup).publish)


class _Markers:
    """Listens to plans and aims only while it has an audience, and decodes only those it draws."""

    def __init__(self, node: Node, setup: Setup) -> None:
        self._node, self._artist = node, Artist(setup.task)
        self._converter = Converter.of(setup.task.robot.tree)
        self._publisher = node.create_publisher(MarkerArray, "poise/markers", 1)
        self._subscriptions: list[Any] = []
        self._unread: dict[type, bytes] = {}
        self._goal = self._artist.goal(setup.task.draw_goal(setup.seed))

    def publish(self) -> None:
        if not self._publisher.get_subscription_count():
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
            self._unread.clear()
            return
        if not self._subscriptions:
            self._subscriptions = [self._subscribe(Aim), self._subscribe(Plan)]
        path: list[Marker] = []
        if isinstance(aim := self._read(Aim), Aim):
            self._goal = self._artist.goal(aim.target)
        if isinstance(plan := self._read(Plan), Plan) and plan.status != "failed":
            with suppress(InputError):
                path.append(self._artist.path(plan))
        self._publisher.publish(MarkerArray(markers=[*self._goal, *path]))

    def _subscribe(self, kind: type) -> Any:
        topic = TOPICS[kind]
        qos = QoSProfile(
            depth=1, reliability=topic.qos.reliability, durability=topic.qos.durability
        )
        return self._node.create_subscription(
            topic.ros_type, topic.name, lambda raw: self._unread.update({kind: raw}), qos, raw=True
        )

    def _read(self, kind: type) -> object:
        """Return the newest message not read yet. The nodes that act on a bad one report it."""
        topic = TOPICS[kind]
        if raw := self._unread.pop(kind, None):
            with suppress(InputError):
                return topic.decode(self._converter, deserialize_message(raw, topic.ros_type), 0.0)
        return None
