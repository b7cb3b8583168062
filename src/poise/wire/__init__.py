"""The wire format: Poise's messages as ROS 2 messages. It needs no ROS 2 installed."""
