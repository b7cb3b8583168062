"""Messages, errors and the few definitions that every layer shares."""
