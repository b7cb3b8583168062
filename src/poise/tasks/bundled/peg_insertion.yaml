# The arm puts a peg of 30 mm into a square hole of 34 mm, whose place it knows to within 3 mm.
robot: {urdf: arm_peg}
start:
  # The tip points down, 10.1 cm above the block and 11.2 cm beside the middle of the holes.
  position: {joint1: -0.25, joint2: 0.45, joint4: 1.54, joint6: 1.151592653589793, joint7: -0.25}
goal:
  frame: tip
  xyz: [0.45, 0, 0.04]
  rpy: [0, 3.141592653589793, 0]
  spread: [0.05, 0.05, 0]
  error: 0.003
duration: 10
sensors: {position_noise: 1e-4, velocity_noise: 0.005}
simulator:
  adds_gravity: true
  hole: {width: 0.034, depth: 0.06, friction: 0.3}
learning:
  dt: 0.02
  duration: 2.5
  prior_worth: 10
  approach: {direction: [0, 0, -1], beyond: 0.015}
