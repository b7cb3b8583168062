"""Drivers for real motors and encoders, and the map between them and the joints."""

from poise.core.settings import Settings
from poise.hardware.driver import Axis, Devices, Driver, Reading
from poise.hardware.settings import TaskPath

__all__ = ["Axis", "Devices", "Driver", "Reading", "Settings", "TaskPath"]
