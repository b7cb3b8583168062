"""Readers of logs that any program may have written."""
