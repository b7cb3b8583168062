# ros2_control's side of Poise's `ros2_control` driver, for the bundled arm. Give it to
# ros2_control_node, and spawn both controllers. The task then has:
#
#   hardware:
#     driver: ros2_control
#     command_topic: effort_controller/commands
#     adds_gravity: false
#     safe_action: hold
controller_manager:
  ros__parameters:
    # At least the task's rate: the broadcaster publishes once in each update.
    update_rate: 1000
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    # Unlike JointGroupEffortController, it exists in every release. It has no timeout, and
    # deactivating it leaves the last effort in place: disarm Poise first.
    effort_controller:
      type: forward_command_controller/ForwardCommandController

effort_controller:
  ros__parameters:
    # The driven joints and no others, in the order of the task's hardware.joints.
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
    interface_name: effort
