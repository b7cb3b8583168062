"""Recordings: rosbag2 bags that hold a task and its messages, and their replay."""
