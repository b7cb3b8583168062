# The standard cart-pole: from hanging to upright, and held there for the third second.
robot: {urdf: cartpole}
start: {spread: 0.01}
goal:
  position: {slider: 0, hinge: 3.141592653589793}
rate: 20
duration: 3
sensors: {position_noise: 0.01, velocity_noise: 0.01}
