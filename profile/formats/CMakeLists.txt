contrail_sources(sources *.c)
contrail_room(profile/formats ${sources} USES profile/findings jfr/reader)
target_link_libraries(contrail_profile_formats PRIVATE contrail_viewer)
set_source_files_properties(memory_heap.c PROPERTIES COMPILE_OPTIONS -fno-math-errno) # sqrt without libm
