"""The loop's components as ROS 2 nodes."""
