"""The `poise` command."""
