find_package(ZLIB REQUIRED)
find_library(CONTRAIL_ZSTD zstd REQUIRED)
find_library(CONTRAIL_LZ4 lz4 REQUIRED)

contrail_room(input chunks.c input.c lines.c stream.c window.c zip.c USES profile)
target_link_libraries(contrail_input PRIVATE ZLIB::ZLIB ${CONTRAIL_ZSTD} ${CONTRAIL_LZ4})
