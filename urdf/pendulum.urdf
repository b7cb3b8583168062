<?xml version="1.0"?>
<!--
  A 0.2 kg rod of 0.5 m with a 0.9 kg ball at its end. 0 is hanging.
  Holding it level takes 4.9 N m and the motor has 2, so it has to swing to get up.
-->
<robot name="pendulum">
  <material name="grey"><color rgba="0.3 0.32 0.36 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="0 0.045 0" rpy="1.57079633 0 0"/>
      <geometry><cylinder radius="0.04" length="0.06"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0.045 0" rpy="1.57079633 0 0"/>
      <geometry><cylinder radius="0.04" length="0.06"/></geometry>
    </collision>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="base"/>
    <child link="pole"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit effort="2" velocity="20"/>
    <dynamics damping="0.02"/>
  </joint>

  <link name="pole">
    <inertial>
      <origin xyz="0 0 -0.454545455"/>
      <mass value="1.1"/>
      <inertia ixx="0.0149731394" iyy="0.0149731394" izz="0.0005824" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.008" length="0.5"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.008" length="0.5"/></geometry>
    </collision>
    <visual>
      <origin xyz="0 0 -0.5"/>
      <geometry><sphere radius="0.04"/></geometry>
      <material name="orange"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.5"/>
      <geometry><sphere radius="0.04"/></geometry>
    </collision>
  </link>
</robot>
