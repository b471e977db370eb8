contrail_test_classes(attach_classes Service.java)

add_library(echo_agent MODULE echo_agent.c)
target_link_libraries(echo_agent PRIVATE contrail_jni)

contrail_test(attach_test system asprof_test.cpp interface_test.cpp isolation_test.cpp
    LINK profiled NEEDS asprof jfrconv contrail attach_classes echo_agent)
