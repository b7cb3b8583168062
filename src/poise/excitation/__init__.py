"""Motions that make a good log for a fit."""
