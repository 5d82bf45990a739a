cmake_minimum_required(VERSION 3.16)
project(limbwork_interfaces)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES geometry_msgs std_msgs)

# Each generated C++ file is mostly the same headers, so compile those of a library as one. That
# needs their private names to differ, which only Kilted's generators are known to give.
if("$ENV{LIMBWORK_UNITY_BUILD}")
  foreach(support c cpp fastrtps_c fastrtps_cpp)
    set_target_properties(${PROJECT_NAME}__rosidl_typesupport_${support}
      PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${PROJECT_NAME}__rosidl_typesupport_${support}
      PRIVATE -Wno-redundant-decls)
  endforeach()
  # These files would have to be in the order in which the messages use each other.
  target_precompile_headers(${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
    PRIVATE <algorithm> <array> <memory> <string> <vector>)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
