# A project of a user's. It takes Contrail from REPOSITORY if that is given, and else from an installation.
cmake_minimum_required(VERSION 3.21)
project(Client C)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(Contrail GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(Contrail)
else()
    find_package(Contrail 0.1 REQUIRED)
endif()

add_executable(orders ${EXAMPLES}/native/orders.c)
target_link_libraries(orders Contrail::contrail)
add_executable(count_categories ${EXAMPLES}/categories/categories.c)
target_link_libraries(count_categories Contrail::reader)
file(GENERATE OUTPUT paths CONTENT "$<TARGET_FILE:Contrail::asprof>\n$<TARGET_FILE:Contrail::jfrconv>\n${Contrail_JAR}\n")
