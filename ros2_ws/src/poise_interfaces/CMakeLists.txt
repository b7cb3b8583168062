cmake_minimum_required(VERSION 3.20)
project(poise_interfaces)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

# The ROS 2 wheels export the Python and NumPy include folders of the machine that built them,
# which CMake refuses. The generator adds the local ones itself, so nothing is lost anywhere.
foreach(package builtin_interfaces std_msgs)
  set_property(
    TARGET ${package}::${package}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES ""
  )
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Applied.msg
  msg/Command.msg
  msg/Estimate.msg
  msg/Plan.msg
  msg/Status.msg
  DEPENDENCIES builtin_interfaces std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
