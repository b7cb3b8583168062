# The bundled pendulum, on a board of one's own. `poise emulate` makes the port.
robot: {urdf: pendulum}
goal:
  position: {hinge: 3.141592653589793}
sensors: {position_noise: 0.002, velocity_noise: 0.02}
guard: {cap: 1}
hardware:
  driver: driver.py:Board
  port: ./board
  adds_gravity: false
  safe_action: damp
  actuators:
    hinge: {gear: 6, torque_constant: 0.08}
