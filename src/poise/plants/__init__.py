"""What Poise drives."""
