# Files named *_sigsafe.c run in signal handlers. A test checks what they import.
contrail_room(agent
    agent.c borrower.c capture.c contexts.c exec_hooks.c file_pattern.c hooks.c jfr_sync.c kernel_name.c loaded.c
    log.c method_pattern.c name_list.c options.c options_settle.c own_file.c own_thread.c quantity.c scout.c
    secrets.c session.c status.c tags.c threads.c virtual_tags.c
    capture_sigsafe.c kernel_name_sigsafe.c stack_walk_sigsafe.c threads_sigsafe.c virtual_tags_sigsafe.c

    bytecode/code.c bytecode/constants.c bytecode/probes.c bytecode/stack_maps.c

    hotspot/code_tables.c hotspot/heap.c hotspot/java_threads.c hotspot/jvm.c hotspot/layout.c hotspot/notes.c
    hotspot/rebind.c hotspot/stubs.c hotspot/thread_containers.c hotspot/virtual_threads.c hotspot/vm_structs.c
    hotspot/flight_recorder.c hotspot/heap_sampler.c hotspot/probed_classes.c hotspot/vm_threads.c
    hotspot/code_blob_sigsafe.c hotspot/code_tables_sigsafe.c hotspot/heap_sigsafe.c hotspot/java_walk_sigsafe.c
    hotspot/notes_sigsafe.c hotspot/top_frame_${CMAKE_SYSTEM_PROCESSOR}_sigsafe.c hotspot/virtual_threads_sigsafe.c
    hotspot/top_frame_sigsafe.c hotspot/vm_threads_sigsafe.c

    recorder/archive.c recorder/events.c recorder/facts.c recorder/frame_names.c recorder/grace.c
    recorder/keyed_table.c recorder/labels.c recorder/output.c recorder/output_file.c recorder/recorder.c
    recorder/reports.c recorder/rings.c recorder/stacks.c recorder/thread_keys.c recorder/unfinished.c
    recorder/wall_events.c
    recorder/rings_sigsafe.c

    sources/alloc.c sources/counter.c sources/cpu.c sources/hooked_call.c sources/live.c sources/lock.c
    sources/native_lock.c sources/native_memory.c sources/parked.c sources/sources.c sources/user.c sources/wall.c
    sources/methods.c sources/proc.c sources/window.c
    sources/counter_sigsafe.c sources/cpu_sigsafe.c sources/sources_sigsafe.c sources/wall_sigsafe.c
    sources/window_sigsafe.c
    USES native profile jfr base)
target_link_libraries(contrail_agent PUBLIC contrail_jni)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/asprof.h ${PROJECT_BINARY_DIR}/rooms/agent/asprof.h SYMBOLIC)

add_library(contrail SHARED entry_points.c preload.c)
target_link_libraries(contrail PRIVATE contrail_agent)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/asprof.h ${PROJECT_BINARY_DIR}/include/asprof.h SYMBOLIC)
target_include_directories(contrail INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
set_target_properties(contrail PROPERTIES PUBLIC_HEADER ${PROJECT_SOURCE_DIR}/asprof.h)
# nodelete: handlers and hooks outlive any dlclose. now: lazy binding is not signal-safe.
target_link_options(contrail PRIVATE
    LINKER:-z,nodelete,-z,now,-z,defs,-Bsymbolic,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(contrail PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_custom_command(TARGET contrail POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink libcontrail.so $<TARGET_FILE_DIR:contrail>/libasyncProfiler.so)
