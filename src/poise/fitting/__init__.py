"""Models of a robot from what it was measured to do."""
