add_library(test_support STATIC files.cpp jdk.cpp process.cpp)
target_include_directories(test_support PUBLIC ..)
target_link_libraries(test_support PUBLIC GTest::gmock)
target_compile_definitions(test_support PRIVATE
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}" BUILD_JDK="${CONTRAIL_JNI_INCLUDE}/..")
