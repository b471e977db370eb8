# Tables of symbols, and readable names. It needs no particular CPU, so jfrconv uses it too.
find_library(LIBIBERTY NAMES libiberty.a REQUIRED DOC "Debian: libiberty-dev")
find_path(LIBIBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty REQUIRED)

contrail_room(symbols demangle.c symbol_table.c USES base)
target_include_directories(contrail_symbols SYSTEM PRIVATE ${LIBIBERTY_INCLUDE})
target_link_libraries(contrail_symbols PUBLIC ${LIBIBERTY})
