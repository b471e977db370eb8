# Gives the targets Contrail::contrail, Contrail::reader, Contrail::asprof and Contrail::jfrconv, and Contrail_JAR.
include(${CMAKE_CURRENT_LIST_DIR}/ContrailTargets.cmake)
get_filename_component(Contrail_JAR ${CMAKE_CURRENT_LIST_DIR}/../../../share/java/contrail.jar ABSOLUTE)
