<?xml version="1.0"?>
<!-- Two loads on long vertical rails. Viscous damping makes lifting take more than holding. -->
<robot name="hoists">
  <link name="base"/>

  <joint name="left" type="prismatic">
    <parent link="base"/>
    <child link="left_load"/>
    <origin xyz="0 0.5 0"/>
    <axis xyz="0 0 1"/>
    <limit effort="20" velocity="0.75" lower="-50" upper="50"/>
    <dynamics damping="6"/>
  </joint>
  <link name="left_load">
    <inertial>
      <mass value="0.5"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="right" type="prismatic">
    <parent link="base"/>
    <child link="right_load"/>
    <origin xyz="0 -0.5 0"/>
    <axis xyz="0 0 1"/>
    <limit effort="20" velocity="0.75" lower="-50" upper="50"/>
    <dynamics damping="6"/>
  </joint>
  <link name="right_load">
    <inertial>
      <mass value="0.7"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
