# Tables of symbols, and readable names. It needs no particular CPU, so jfrconv uses it too.
contrail_room(symbols demangle.c symbol_table.c USES base)
contrail_optional(contrail_symbols iberty HEADER demangle.h LIBRARY libiberty.a PACKAGE libiberty-dev
    LOSS "the names of C++ and Rust stay mangled")
