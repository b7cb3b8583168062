cmake_minimum_required(VERSION 3.20)
project(poise_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(dependencies action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs trajectory_msgs)
foreach(package ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

# The ROS 2 wheels export the Python and NumPy include folders of the machine that built them,
# which CMake refuses. The generator adds the local ones itself, so nothing is lost anywhere.
get_directory_property(targets IMPORTED_TARGETS)
list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
foreach(target ${targets})
  set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  action/MoveTo.action
  msg/Adjustment.msg
  msg/Aim.msg
  msg/Applied.msg
  msg/Command.msg
  msg/Episode.msg
  msg/Estimate.msg
  msg/Model.msg
  msg/Plan.msg
  msg/Policy.msg
  msg/Status.msg
  msg/Tryout.msg
  msg/Turn.msg
  DEPENDENCIES ${dependencies}
)

# Most of the build goes into reading the same headers for each message, so each type support is
# compiled as one file. The type descriptions in the generator's library would clash.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^${PROJECT_NAME}__rosidl_(typesupport_|generator_py$)")
set_target_properties(${targets} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
