include(GNUInstallDirs)

add_library(contrail_reader SHARED contrail_reader.c)
target_link_libraries(contrail_reader PRIVATE contrail_input)
target_include_directories(contrail_reader INTERFACE .)
set_target_properties(contrail_reader PROPERTIES SOVERSION 1 PUBLIC_HEADER contrail_reader.h)
install(TARGETS contrail_reader LIBRARY COMPONENT reader PUBLIC_HEADER COMPONENT reader)
