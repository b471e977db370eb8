add_executable(asprof
    actions.c attach.c flags.c handover.c interrupt.c jvm.c jvm_options.c lender.c library.c main.c note.c paths.c
    perfdata.c progress.c request.c scratch.c search.c session.c target.c
    run/child.c run/plan.c run/run.c)
target_link_libraries(asprof PRIVATE contrail_base)
add_subdirectory(push)
