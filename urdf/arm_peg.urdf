<?xml version="1.0"?>
<!--
  The arm with a flat-ended aluminium peg, 10 cm long and 3 cm across, on its tool.
  The frame "tip" is the centre of the peg's end. This file is xacro.
-->
<robot name="arm_peg" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="arm.urdf"/>

  <joint name="peg_mount" type="fixed">
    <parent link="tool"/>
    <child link="peg"/>
    <origin xyz="0 0 0.05"/>
  </joint>

  <link name="peg">
    <inertial>
      <mass value="0.192"/>
      <inertia ixx="0.0001708" iyy="0.0001708" izz="0.0000216" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <geometry><cylinder radius="0.015" length="0.1"/></geometry>
      <material name="grey"/>
    </visual>
    <visual>
      <origin xyz="0 0 -0.055"/>
      <geometry><cylinder radius="0.025" length="0.01"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <geometry><cylinder radius="0.015" length="0.1"/></geometry>
    </collision>
  </link>

  <joint name="peg_end" type="fixed">
    <parent link="peg"/>
    <child link="tip"/>
    <origin xyz="0 0 0.05"/>
  </joint>

  <link name="tip"/>
</robot>
