"""A client that speaks to a view as its page does, over a real WebSocket."""

import re
import time

import msgspec
import viser
import zstandard
from websockets.sync.client import connect

PATIENCE = 180
_CAMERA = {"wxyz": [1, 0, 0, 0], "position": [1, 1, 1], "look_at": [0, 0, 0], "fov": 1.0}
_CAMERA |= {"up_direction": [0, 0, 1], "near": 0.1, "far": 9, "image_height": 9, "image_width": 9}


def address_in(text):
    found = re.search(r"View: http://(\S+)", text)
    return found and found[1]


def open_socket(address, **options):
    protocols = [f"viser-v{viser.__version__}"]
    options |= {"max_size": None, "max_queue": None, "open_timeout": PATIENCE}
    return connect(f"ws://{address}", subprotocols=protocols, **options)


class Browser:
    """Keeps each node's `positions` and `turns`, each control, and the text of the banner."""

    def __init__(self, address):
        assert address, "the program serves no view"
        self._socket = open_socket(address, origin=f"http://{address}")
        self.nodes, self.positions, self.turns, self.controls = {}, {}, {}, {}
        self.send("ViewerCameraMessage", **_CAMERA)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._socket.close()

    def send(self, kind, **fields):
        self._socket.send(msgspec.msgpack.encode({"type": kind, **fields}))

    def drag_goal(self, position, release=True):
        self.send("TransformControlsDragStartMessage", name="/handle")
        pose = {"wxyz": [1.0, 0.0, 0.0, 0.0], "position": list(position)}
        self.send("TransformControlsUpdateMessage", name="/handle", **pose)
        if release:
            self.send("TransformControlsDragEndMessage", name="/handle")

    def find(self, label):
        """Return the id of the control with this label or title, or None."""
        named = (k for k, v in self.controls.items() if label in (v.get("label"), v.get("title")))
        return next(named, None)

    def set(self, label, value):
        self.wait_for(lambda: self.find(label))
        self.send("GuiUpdateMessage", uuid=self.find(label), updates={"value": value})

    @property
    def banner(self):
        return "".join(control.get("content", "") for control in self.controls.values())

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            data = self._socket.recv(deadline - time.monotonic())
            size, packed = (int.from_bytes(data[i : i + 8], "little") for i in (0, 8))
            inner = zstandard.decompress(data[16 : 16 + packed], size)
            for message in msgspec.msgpack.decode(inner)["messages"]:
                self._note(message)

    def _note(self, message):
        kind = message["type"]
        if kind == "SetPositionMessage":
            self.positions[message["name"]] = message["position"]
        elif kind == "SetOrientationMessage":
            self.turns[message["name"]] = message["wxyz"]
        elif kind == "GuiUpdateMessage":
            self.controls[message["uuid"]] |= message["updates"]
        elif kind == "SceneNodeUpdateMessage":
            self.nodes[message["name"]] |= message["updates"]
        elif "props" in message:
            table = self.controls if "uuid" in message else self.nodes
            table[message.get("uuid") or message["name"]] = {"type": kind, **message["props"]}
