cmake_minimum_required(VERSION 3.16)
project(limbwork_bringup NONE)

find_package(ament_cmake REQUIRED)

get_filename_component(here "${CMAKE_CURRENT_SOURCE_DIR}" REALPATH)
get_filename_component(workspace "${here}/../.." ABSOLUTE)
install(DIRECTORY "${workspace}/config" "${workspace}/launch" "${workspace}/urdf"
  DESTINATION share/${PROJECT_NAME})
install(FILES scope.py DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(system "${workspace}/test" TIMEOUT 3000)
endif()

ament_package()
