"""`poise check --hardware`: whether a real robot is wired as its task says."""
