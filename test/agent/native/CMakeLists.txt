# Programs with no JVM, and libraries that are built in awkward ways.
set(optimised -O2 -g -fno-optimize-sibling-calls)
set(no_eh_frame -fno-asynchronous-unwind-tables -fno-unwind-tables)
function(chain_library name)
    add_library(${name} SHARED chain.c)
    target_compile_options(${name} PRIVATE ${optimised} ${ARGN})
    target_link_options(${name} PRIVATE LINKER:--build-id)
    add_dependencies(native_scenes ${name})
endfunction()

# Not position-independent, so that taking the address of `free` gives a stub of its own.
add_executable(native_scenes scenes.c memory_scenes.c)
set_target_properties(native_scenes PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(native_scenes PRIVATE ${optimised} -fomit-frame-pointer -fno-pie -fno-builtin)
target_link_options(native_scenes PRIVATE -no-pie)
target_include_directories(native_scenes PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(native_scenes PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

chain_library(chain -fomit-frame-pointer)
chain_library(chain_rebuilt -fomit-frame-pointer -DREBUILT)
chain_library(chain_debug_frame -fomit-frame-pointer ${no_eh_frame})
chain_library(chain_frame_pointers -fno-omit-frame-pointer ${no_eh_frame} -g0)
chain_library(chain_eager -fomit-frame-pointer -DEAGER)
add_library(objects SHARED objects.cpp)
add_executable(static_program static_program.c)
target_link_options(static_program PRIVATE -static)

contrail_test(native_code_test system memory_test.cpp names_test.cpp run_test.cpp stacks_test.cpp
    LINK profiled NEEDS contrail asprof jfrconv native_scenes objects static_program natives agent_classes)
