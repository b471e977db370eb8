add_subdirectory(input)
add_subdirectory(library)

find_library(CONTRAIL_PCRE2 pcre2-8 REQUIRED)
find_library(CONTRAIL_LIBDW dw REQUIRED DOC "Debian: libdw-dev")
find_library(CONTRAIL_LIBELF elf REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(jfrconv convert.c destination.c main.c messages.c options.c regex.c selection.c usage.c
    debug/debug_file.c debug/debug_info.c)
target_link_libraries(jfrconv PRIVATE contrail_input contrail_symbols ZLIB::ZLIB ${CONTRAIL_PCRE2}
    ${CONTRAIL_LIBDW} ${CONTRAIL_LIBELF})
install(TARGETS jfrconv)
