find_package(ZLIB REQUIRED)
find_path(CONTRAIL_CURL_INCLUDE curl/curl.h REQUIRED) # the library itself is loaded on use

add_library(contrail_push STATIC
    answer.c batch.c credentials.c delivery.c endpoint.c http.c labels.c life.c messages.c push.c settings.c)
target_include_directories(contrail_push SYSTEM PRIVATE ${CONTRAIL_CURL_INCLUDE} ${ZLIB_INCLUDE_DIRS})
target_link_libraries(contrail_push PUBLIC contrail_fleet contrail_input ${CMAKE_DL_LIBS})
target_link_libraries(asprof PRIVATE contrail_push contrail_input)

# asprof is copied into containers, so it takes the compressors in where the system has them as archives.
foreach(name z zstd lz4)
    find_library(CONTRAIL_STATIC_${name} NAMES lib${name}.a ${name} REQUIRED)
    target_link_libraries(asprof PRIVATE ${CONTRAIL_STATIC_${name}})
endforeach()
target_link_options(asprof PRIVATE LINKER:--as-needed)
