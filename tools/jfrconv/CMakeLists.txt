add_subdirectory(input)
add_subdirectory(library)

find_library(CONTRAIL_PCRE2 pcre2-8 REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(jfrconv convert.c destination.c main.c messages.c options.c regex.c selection.c usage.c)
target_link_libraries(jfrconv PRIVATE contrail_input ZLIB::ZLIB ${CONTRAIL_PCRE2})
install(TARGETS jfrconv)
