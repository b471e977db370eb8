if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
    message(FATAL_ERROR "Contrail's agent runs on Linux on x86-64 and AArch64, not on ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

add_subdirectory(symbols)

contrail_room(native
    cfi.c cpu_timer.c elf_file.c elf_image.c elf_symbols.c fault_guard.c hard_steps.c imports.c
    kernel_symbols.c libraries.c library.c lookup_hook.c machine.c perf_clock.c perf_events.c signal_hook.c
    processes.c stack_copy.c tasks.c
    arch_${CMAKE_SYSTEM_PROCESSOR}_sigsafe.c
    fault_guard_sigsafe.c perf_clock_sigsafe.c signal_hook_sigsafe.c stack_copy_sigsafe.c
    unwind_sigsafe.c
    USES symbols base)
contrail_optional(contrail_native unwind HEADER libunwind.h PACKAGE libunwind-dev
    LOSS "a stack through unusual unwind rules ends in [broken_unwind_rule]")
find_package(Threads REQUIRED)
target_link_libraries(contrail_native PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
