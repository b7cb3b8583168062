"""Kalman filters and the smoother."""
