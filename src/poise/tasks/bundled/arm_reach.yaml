# A seven-joint arm moves its tool to a point.
robot: {urdf: arm}
start:
  position: {joint2: 0.3, joint4: 1.5, joint6: 0.8}
goal: {frame: tool, xyz: [0.3, 0.4, 0.5]}
sensors: {position_noise: 1e-4, velocity_noise: 0.005}
