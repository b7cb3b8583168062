"""The robot: its description, its equations of motion and the cost terms on it."""
