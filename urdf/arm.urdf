<?xml version="1.0"?>
<!--
  A 7-joint arm of 16.6 kg that reaches 0.85 m from its shoulder to the frame "tool".
  It points straight up at 0, and can hold 3 kg at the tool in every pose.
  Each link has the inertia of the uniform cylinder that it is drawn as.
-->
<robot name="arm">
  <material name="grey"><color rgba="0.3 0.32 0.36 1"/></material>
  <material name="blue"><color rgba="0.15 0.4 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>
  <material name="white"><color rgba="0.88 0.89 0.91 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.08"/>
      <mass value="3"/>
      <inertia ixx="0.01061875" iyy="0.01061875" izz="0.0084375" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.075" length="0.16"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.08"/>
      <geometry><cylinder radius="0.075" length="0.16"/></geometry>
    </collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="link1"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96" upper="2.96" effort="100" velocity="2"/>
    <dynamics damping="0.5" friction="0.3"/>
  </joint>

  <link name="link1">
    <inertial>
      <origin xyz="0 0 0.06"/>
      <mass value="3"/>
      <inertia ixx="0.0063" iyy="0.0063" izz="0.0054" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.06"/>
      <geometry><cylinder radius="0.06" length="0.12"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.06"/>
      <geometry><cylinder radius="0.06" length="0.12"/></geometry>
    </collision>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0.12"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.09" upper="2.09" effort="100" velocity="2"/>
    <dynamics damping="0.5" friction="0.3"/>
  </joint>

  <link name="link2">
    <inertial>
      <origin xyz="0 0 0.09"/>
      <mass value="3"/>
      <inertia ixx="0.01036875" iyy="0.01036875" izz="0.0045375" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.055" length="0.18"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.055" length="0.18"/></geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0"/>
      <geometry><cylinder radius="0.063" length="0.135"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96" upper="2.96" effort="60" velocity="2.2"/>
    <dynamics damping="0.3" friction="0.2"/>
  </joint>

  <link name="link3">
    <inertial>
      <origin xyz="0 0 0.09"/>
      <mass value="2.4"/>
      <inertia ixx="0.00798" iyy="0.00798" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.05" length="0.18"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.09"/>
      <geometry><cylinder radius="0.05" length="0.18"/></geometry>
    </collision>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0 0 0.18"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.4" upper="2.4" effort="60" velocity="2.2"/>
    <dynamics damping="0.3" friction="0.2"/>
  </joint>

  <link name="link4">
    <inertial>
      <origin xyz="0 0 0.085"/>
      <mass value="2"/>
      <inertia ixx="0.00592116667" iyy="0.00592116667" izz="0.002209" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.085"/>
      <geometry><cylinder radius="0.047" length="0.17"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.085"/>
      <geometry><cylinder radius="0.047" length="0.17"/></geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0"/>
      <geometry><cylinder radius="0.055" length="0.119"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 0 0.17"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96" upper="2.96" effort="25" velocity="2.6"/>
    <dynamics damping="0.1" friction="0.08"/>
  </joint>

  <link name="link5">
    <inertial>
      <origin xyz="0 0 0.075"/>
      <mass value="1.5"/>
      <inertia ixx="0.003505875" iyy="0.003505875" izz="0.00138675" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.075"/>
      <geometry><cylinder radius="0.043" length="0.15"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.075"/>
      <geometry><cylinder radius="0.043" length="0.15"/></geometry>
    </collision>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.09" upper="2.09" effort="25" velocity="2.6"/>
    <dynamics damping="0.1" friction="0.08"/>
  </joint>

  <link name="link6">
    <inertial>
      <origin xyz="0 0 0.035"/>
      <mass value="1.1"/>
      <inertia ixx="0.000934266667" iyy="0.000934266667" izz="0.0009702" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.042" length="0.07"/></geometry>
      <material name="white"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.042" length="0.07"/></geometry>
    </collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.57079633 0 0"/>
      <geometry><cylinder radius="0.05" length="0.109"/></geometry>
      <material name="blue"/>
    </visual>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="link6"/>
    <child link="link7"/>
    <origin xyz="0 0 0.07"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.05" upper="3.05" effort="15" velocity="3"/>
    <dynamics damping="0.05" friction="0.04"/>
  </joint>

  <link name="link7">
    <inertial>
      <origin xyz="0 0 0.045"/>
      <mass value="0.6"/>
      <inertia ixx="0.000645" iyy="0.000645" izz="0.00048" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.045"/>
      <geometry><cylinder radius="0.04" length="0.09"/></geometry>
      <material name="orange"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.045"/>
      <geometry><cylinder radius="0.04" length="0.09"/></geometry>
    </collision>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="link7"/>
    <child link="tool"/>
    <origin xyz="0 0 0.1"/>
  </joint>

  <link name="tool"/>
</robot>
