"""The driver for robots behind ros2_control, with its watchdog and its emulator."""
