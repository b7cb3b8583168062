"""Poise: a real-time robot controller."""
