if(CONTRAIL_SANITIZE)
    return()
endif()

contrail_test_classes(stress_classes Director.java Mischief.java Sabotaged.java Shape000000.java Stress.java
    FLAGS -cp ${PROJECT_BINARY_DIR}/agent/java/classes:${PROJECT_BINARY_DIR}/test/classes/agent_classes)
add_dependencies(stress_classes contrail_classes agent_classes)
contrail_test_classes(stress_reader ListFrames.java FLAGS --release 11)

add_library(mischief SHARED mischief.c)
target_link_libraries(mischief PRIVATE contrail contrail_jni ${CMAKE_DL_LIBS})
target_include_directories(mischief PRIVATE ${PROJECT_SOURCE_DIR})

add_library(saboteur SHARED saboteur.c)
target_link_libraries(saboteur PRIVATE ${CMAKE_DL_LIBS})

contrail_test(stress_test system faults_test.cpp stress_test.cpp
    LINK profiled
    NEEDS contrail contrail_jar jfrconv host natives plugin_first plugin_second mischief saboteur
          stress_classes stress_reader)
