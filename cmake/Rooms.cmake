# contrail_room(NAME SOURCES... [USES rooms...]) makes the static library contrail_NAME from this folder.
#
# Headers are included as "NAME/file.h". The include path of a room holds one link to its folder and
# nothing else, so including a room that is not listed under USES fails to compile.
function(contrail_room name)
    cmake_parse_arguments(PARSE_ARGV 1 ROOM "" "" "USES")
    set(view ${PROJECT_BINARY_DIR}/rooms/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
    add_library(contrail_${name} STATIC ${ROOM_UNPARSED_ARGUMENTS})
    target_include_directories(contrail_${name} PUBLIC ${view})
    list(TRANSFORM ROOM_USES PREPEND contrail_)
    target_link_libraries(contrail_${name} PUBLIC ${ROOM_USES})
endfunction()
