"""The components of the control loop, their wiring, and the lockstep runner."""
