# Both loads rise at a steady speed for longer than any trial lasts.
robot: {urdf: faults_hoists.urdf}
goal:
  position: {left: 20, right: 20}
rate: 100
duration: 100
sensors: {position_noise: 2e-4, velocity_noise: 0.005}
