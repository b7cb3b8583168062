"""Learning by acting. Only this package imports torch."""
