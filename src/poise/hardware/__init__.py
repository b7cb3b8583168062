"""Drivers for real motors and encoders, and the map between them and the joints."""
