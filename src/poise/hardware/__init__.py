"""Drivers for real motors and encoders, and the map between them and the joints."""

from poise.core.settings import Settings
from poise.hardware.clock import SYSTEM, Clock
from poise.hardware.driver import Axis, Devices, Driver, Reading
from poise.hardware.port import PortName, SerialPort
from poise.hardware.settings import TaskPath

__all__ = [
    "SYSTEM",
    "Axis",
    "Clock",
    "Devices",
    "Driver",
    "PortName",
    "Reading",
    "SerialPort",
    "Settings",
    "TaskPath",
]
