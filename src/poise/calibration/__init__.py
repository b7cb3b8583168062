"""`poise fit`: from a task and logs to a mended URDF and task."""
