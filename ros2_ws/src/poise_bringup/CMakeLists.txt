cmake_minimum_required(VERSION 3.20)
project(poise_bringup NONE)

find_package(ament_cmake REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The executables name their interpreter, so `ros2 launch` itself may run under any Python.
foreach(entry graph learn node)
  configure_file(executable.in bin/${entry} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/bin/${entry} DESTINATION lib/${PROJECT_NAME})
endforeach()

# The checkout and the wheel both keep these folders beside ros2_ws.
install(
  DIRECTORY ../../../launch ../../../urdf
  DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE
)

if(BUILD_TESTING)
  find_package(ament_cmake_test REQUIRED)
  ament_add_test(loop
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test/loop.py
      ${CMAKE_INSTALL_PREFIX}/lib/${PROJECT_NAME}
    ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
    GENERATE_RESULT_FOR_RETURN_CODE_ZERO
    TIMEOUT 300
  )
endif()

ament_package()
