cmake_minimum_required(VERSION 3.21)
project(fs_pcseg_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The ROS wheels on PyPI name include folders of the machine that built them. Beside an apt ROS this changes nothing.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set(existing "")
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}")
      list(APPEND existing "${folder}")
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${existing}")
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)

# rosidl has installed a Python package of this name already, so the modules are copied in beside the generated ones.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} training/fs_pcseg_training DESTINATION ${python_dir}
  PATTERN "__pycache__" EXCLUDE
  # `pip install -e` leaves these in the source tree.
  PATTERN "*.so" EXCLUDE PATTERN "msg/*" EXCLUDE PATTERN "srv/*" EXCLUDE)
install(DIRECTORY launch config examples DESTINATION share/${PROJECT_NAME})

# The executables name the interpreter that built them, so they find torch with no virtual environment active.
function(install_command name module)
  file(GENERATE OUTPUT commands/${name}
    CONTENT "#!${Python3_EXECUTABLE}\nfrom ${module} import main\n\nraise SystemExit(main())\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  foreach(destination IN LISTS ARGN)
    install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/commands/${name}" DESTINATION ${destination})
  endforeach()
endfunction()
install_command(segment_node fs_pcseg_ros.ros.main lib/${PROJECT_NAME})
install_command(segment_demo_node fs_pcseg_ros.ros.demo.main lib/${PROJECT_NAME})
install_command(segment_rviz fs_pcseg_ros.ros.system.rviz lib/${PROJECT_NAME})
install_command(fs-pcseg fs_pcseg_ros.cli.main bin lib/${PROJECT_NAME})
install_command(fs-pcseg-train fs_pcseg_training.main bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Ubuntu 22.04's pytest 6 cannot load the plugins that pip's packages bring, and does not know the setting pythonpath.
  set(ENV{PYTEST_DISABLE_PLUGIN_AUTOLOAD} 1)
  # The tests run from the build folder, so that it is the installed package that is imported.
  ament_add_pytest_test(tests test PYTHON_EXECUTABLE "${Python3_EXECUTABLE}" TIMEOUT 3600
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
    APPEND_ENV "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/test"
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
