"""Frames against the makers' examples, and parsers against split, merged and damaged bytes."""

import struct
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poise.emulators.dynamixel import DynamixelEmulator, status_packet
from poise.hardware.dynamixel.bus import Bus, Status
from poise.hardware.odrive import frames
from poise.hardware.odrive.frames import Frame
from poise.hardware.odrive.link import SerialLink

H = "FFFFFD00"


class Wire:
    """The two ends of a port, for bytes in chosen pieces."""

    def __init__(self):
        self.sent = self.arrived = b""

    def write(self, data):
        self.sent += data

    def read(self):
        data, self.arrived = self.arrived, b""
        return data

    def close(self):
        pass


def received(kind, stream, cuts=()):
    wire, found = Wire(), []
    with ExitStack() as closing:
        parser = Bus(wire) if kind == "dynamixel" else SerialLink(wire, 250_000)
        closing.callback(getattr(parser, "close", wire.close))
        for piece in pieces(stream, cuts):
            wire.arrived = piece
            found += parser.receive()
    return found


def pieces(stream, cuts):
    ends = sorted(cut % (len(stream) + 1) for cut in cuts)
    return [stream[a:b] for a, b in zip([0, *ends], [*ends, len(stream)], strict=True)]


@pytest.mark.parametrize(
    ("send", "published"),
    [
        (lambda bus: bus.ping(1), "01 0300 01 194E"),
        (lambda bus: bus.ping_all(), "FE 0300 01 3142"),
        (lambda bus: bus.read(132, 4, [1, 2]), "FE 0900 82 8400 0400 01 02 CEFA"),
        (
            lambda bus: bus.write(116, 4, {1: 150, 2: 170}),
            "FE 1100 83 7400 0400 01 96000000 02 AA000000 8287",
        ),
    ],
)
def test_instructions_are_those_in_robotis_s_manual(send, published):
    send(Bus(wire := Wire()))
    assert wire.sent == bytes.fromhex(H + published)


@pytest.mark.parametrize(
    ("status", "published"),
    [
        (Status(1, 0, bytes([6, 4, 38])), "01 0700 55 00 060426 655D"),
        (Status(2, 0, bytes([6, 4, 38])), "02 0700 55 00 060426 6F6D"),
        (Status(1, 0, struct.pack("<i", 166)), "01 0800 55 00 A6000000 8CC0"),
        (Status(2, 0, struct.pack("<i", 2079)), "02 0800 55 00 1F080000 BABE"),
        (Status(1, 0, b""), "01 0400 55 00 A10C"),
    ],
)
def test_replies_are_those_in_robotis_s_manual(status, published):
    assert status_packet(*status) == bytes.fromhex(H + published)
    assert received("dynamixel", bytes.fromhex(H + published)) == [status]


@pytest.mark.parametrize(
    ("frame", "line"),
    [
        # The first four are what ODrive's can_simple.py, can_param_access.py and utils send.
        (frames.set_state(0, frames.CLOSED_LOOP), "t007 4 08000000"),
        (frames.clear_errors(0), "t018 1 00"),
        (frames.read_endpoint(0, 0x0182), "t004 4 00 8201 00"),
        (frames.write_endpoint(0, 0x0182, struct.pack("<f", 1.234)), "t004 8 01 8201 00 B6F39D3F"),
        (frames.set_torque_mode(1), "t02B 8 01000000 01000000"),
        (frames.set_torque(62, -1.5), "t7CE 4 0000C0BF"),
        (Frame(1, frames.Command.GET_ENCODER_ESTIMATES), "r029 8"),
    ],
)
def test_frames_are_cansimple_s(frame, line):
    link = SerialLink(wire := Wire(), 250_000)
    assert wire.sent.startswith(b"C\rS5\r") and wire.sent.endswith(b"O\r")
    wire.sent = b""
    link.send(frame)
    assert wire.sent == line.replace(" ", "").encode() + b"\r"
    link.close()


CUTS = st.lists(st.integers(0, 1000), max_size=30)
# Mostly the bytes of a header, so that stuffing is needed.
TRICKY = st.lists(st.sampled_from([b"\xff\xff\xfd", b"\xff", b"\xfd", b"\0", b"U"]), max_size=8)
STATUSES = st.builds(Status, st.integers(0, 252), st.sampled_from([0, 0x80]), TRICKY.map(b"".join))
FRAMES = st.builds(Frame, st.integers(0, 62), st.integers(0, 31), st.binary(max_size=8))
NOISE = st.binary(max_size=20) | st.sampled_from([b"t\xff", b"t0098", bytes.fromhex(H + "01FF00")])


def line(frame):
    number = 32 * frame.node + frame.command
    return b"t%03X%d%s\r" % (number, len(frame.data), frame.data.hex().encode())


@given(st.lists(st.tuples(NOISE, STATUSES), max_size=5), CUTS)
def test_every_sound_packet_is_found_however_it_is_cut_and_whatever_lies_between(items, cuts):
    stream = b"".join(noise + status_packet(*status) for noise, status in items)
    assert received("dynamixel", stream, cuts) == [status for _, status in items]


@given(STATUSES, STATUSES, CUTS)
def test_a_packet_with_any_bit_flipped_is_lost_alone(bad, good, cuts):
    packet = status_packet(*bad)
    for bit in range(8 * len(packet)):
        damaged = (int.from_bytes(packet, "big") ^ 1 << bit).to_bytes(len(packet), "big")
        assert received("dynamixel", damaged + status_packet(*good), cuts[:2]) == [good]


@given(st.lists(FRAMES, max_size=5), CUTS)
def test_slcan_lines_may_be_cut_anywhere(sent, cuts):
    assert received("slcan", b"".join(b"z\r\a" + line(frame) for frame in sent), cuts) == sent


@given(st.lists(NOISE, max_size=5), FRAMES, CUTS)
def test_slcan_recovers_from_any_bytes_at_the_next_line(noise, frame, cuts):
    assert received("slcan", b"".join(noise) + b"\r" + line(frame), cuts)[-1] == frame


@given(st.lists(st.tuples(NOISE, STATUSES), max_size=5), CUTS)
def test_the_emulated_servos_find_every_packet_too(items, cuts):
    emulator = object.__new__(DynamixelEmulator)
    emulator._buffer = b""
    packets = [status_packet(*status) for _, status in items]
    stream = b"".join(noise + packet for (noise, _), packet in zip(items, packets, strict=True))
    assert [p for piece in pieces(stream, cuts) for p in emulator.frames(piece)] == packets
