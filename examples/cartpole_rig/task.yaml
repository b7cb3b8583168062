# A cart-pole on a short rail: an ODrive pulls the cart by a belt, and another reads the pole.
# docs/bring_up.md takes it from the first check to a policy. No physical robot has run it.
robot:
  urdf: cartpole
  position_limit: {slider: [-0.4, 0.4]}
start: {spread: 0.01}
goal:
  position: {slider: 0, hinge: 3.141592653589793}
rate: 60
duration: 8
# The positions of the encoders are all that it goes by.
sensors: {position_noise: 0.0004, velocity: false}

hardware:
  driver: odrive
  port: ./can    # where `poise emulate` appears; on a real rig, can0 or /dev/ttyACM0
  adds_gravity: false
  safe_action: damp
  actuators:
    slider: {id: 0, radius: 0.02}
    hinge: {id: 1}

# The rest is the truth that only `poise emulate` knows. A real rig needs none of it.
simulator:
  mass_scale: {cart: 1.8, pole: 0.6}
  friction: {slider: 0.3}
emulator:
  actuators:
    slider: {counts: 4096, stiction: 0.6}
    hinge: {counts: 4096}
