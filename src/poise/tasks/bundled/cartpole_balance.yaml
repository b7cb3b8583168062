# The standard cart-pole, kept upright from a tilt.
robot: {urdf: cartpole}
start:
  position: {hinge: 3.141592653589793}
  spread: {hinge: 0.15}
goal:
  position: {slider: 0, hinge: 3.141592653589793}
rate: 20
duration: 10
sensors: {position_noise: 0.01, velocity_noise: 0.01}
