"""Policies at run time, without torch."""
