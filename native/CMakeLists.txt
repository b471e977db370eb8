if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    message(FATAL_ERROR "Contrail's agent runs on Linux on x86-64, not on ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

find_library(LIBIBERTY NAMES libiberty.a REQUIRED DOC "Debian: libiberty-dev")
find_path(LIBIBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

contrail_room(native
    cfi.c cpu_timer.c demangle.c elf_image.c elf_symbols.c fault_guard.c kernel_symbols.c libraries.c machine.c
    perf_clock.c perf_events.c signal_hook.c symbol_table.c tasks.c
    arch_x86_64_sigsafe.c fault_guard_sigsafe.c perf_clock_sigsafe.c signal_hook_sigsafe.c unwind_sigsafe.c
    USES base)
target_include_directories(contrail_native SYSTEM PRIVATE ${LIBIBERTY_INCLUDE})
find_package(Threads REQUIRED)
target_link_libraries(contrail_native PUBLIC ${LIBIBERTY} Threads::Threads ${CMAKE_DL_LIBS})
