"""Dynamixel servos in current mode, by Protocol 2.0."""
