<?xml version="1.0"?>
<!--
  The standard cart-pole: a 0.5 kg cart with a uniform thin pole of 0.5 kg and 0.5 m.
  The hinge is passive, and 0 is hanging.
-->
<robot name="cartpole">
  <material name="grey"><color rgba="0.3 0.32 0.36 1"/></material>
  <material name="blue"><color rgba="0.15 0.4 0.75 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="rail">
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="2.3 0.02 0.02"/></geometry>
      <material name="grey"/>
    </visual>
    <collision>
      <origin xyz="0 0 0"/>
      <geometry><box size="2.3 0.02 0.02"/></geometry>
    </collision>
  </link>

  <joint name="slider" type="prismatic">
    <parent link="rail"/>
    <child link="cart"/>
    <origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="10" velocity="5"/>
    <dynamics damping="0.1"/>
  </joint>

  <link name="cart">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="0.5"/>
      <inertia ixx="0.000416666667" iyy="0.00121666667" izz="0.00133333333" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.16 0.08 0.06"/></geometry>
      <material name="blue"/>
    </visual>
    <collision>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.16 0.08 0.06"/></geometry>
    </collision>
  </link>

  <joint name="hinge" type="continuous">
    <parent link="cart"/>
    <child link="pole"/>
    <origin xyz="0 -0.055 0"/>
    <axis xyz="0 1 0"/>
  </joint>

  <link name="pole">
    <!-- A thin rod: m l^2 / 12 across it, whatever thickness it is drawn with. -->
    <inertial>
      <origin xyz="0 0 -0.25"/>
      <mass value="0.5"/>
      <inertia ixx="0.0104166667" iyy="0.0104166667" izz="2.5e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.01" length="0.5"/></geometry>
      <material name="orange"/>
    </visual>
    <collision>
      <origin xyz="0 0 -0.25"/>
      <geometry><cylinder radius="0.01" length="0.5"/></geometry>
    </collision>
  </link>
</robot>
