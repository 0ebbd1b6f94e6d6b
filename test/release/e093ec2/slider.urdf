<robot name="slider">
  <link name="rail"/>
  <link name="carriage">
    <inertial>
      <mass value="1"/>
      <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/>
    </inertial>
  </link>
  <joint name="slide" type="prismatic">
    <parent link="rail"/>
    <child link="carriage"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="1000" velocity="10"/>
  </joint>
</robot>
