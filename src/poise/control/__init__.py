"""LQR, iLQR, model-predictive control and plan tracking."""
