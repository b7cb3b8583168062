"""What `poise init` and `poise check` work out about a robot and a task."""
