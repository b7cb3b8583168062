"""Keeps Fast DDS off shared memory.

When another program joins the graph, Fast DDS checks that program's shared-memory port, and at
times sleeps a third of a second in the check. The node hears nothing meanwhile, so a mere
`ros2 topic echo` could trip the guard. UDP has no such check.
"""

import os
from pathlib import Path

import rclpy

from poise.ros.environment import ros_prefix

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
# The variable that names a profile, by the name of the package: version 3, then version 2.
_PROFILE = {
    "fastdds": "FASTDDS_DEFAULT_PROFILES_FILE",
    "fastrtps": "FASTRTPS_DEFAULT_PROFILES_FILE",
}
_USERS_OWN = (
    *_PROFILE.values(),
    "FASTDDS_BUILTIN_TRANSPORTS",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)


def use_udp() -> None:
    """Select UDP for this process, with no wider a reach than the discovery range asks for.

    Call it before the process's first node, when Fast DDS reads its profiles. Another middleware,
    or a transport that the user has configured, is left as it is.
    """
    middleware = rclpy.get_rmw_implementation_identifier()
    if not middleware.startswith("rmw_fastrtps") or any(map(os.environ.get, _USERS_OWN)):
        return
    if os.environ.get(_RANGE) == "LOCALHOST":
        # For LOCALHOST, ROS adds shared memory whatever else is set, so a profile takes its place.
        name, settings = "loopback.xml", {_RANGE: "SYSTEM_DEFAULT"}
    else:
        name, settings = "subnet.xml", {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    profile = Path(__file__).with_name(name).resolve(strict=True)
    for package, variable in _PROFILE.items():
        if (ros_prefix() / "share" / package).is_dir():
            os.environ.update({**settings, variable: str(profile)})
