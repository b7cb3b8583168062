# A pendulum whose motor is too weak to lift it, so it must swing to and fro.
robot: {urdf: pendulum}
start: {spread: 0.01}
goal:
  position: {hinge: 3.141592653589793}
sensors: {position_noise: 0.002, velocity_noise: 0.02}
