"""Devices that answer a driver as real ones would, and move a robot in PyBullet."""
