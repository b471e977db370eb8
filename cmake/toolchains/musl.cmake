# Builds the agent for musl on a Debian host, with musl-tools. On Alpine itself, no toolchain file is needed.
set(CMAKE_C_COMPILER musl-gcc)
set(CMAKE_C_FLAGS_INIT "-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu") # for the kernel's headers
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
set(CONTRAIL_WITHOUT "iberty;unwind" CACHE STRING "") # the host's are built for glibc
set(CMAKE_SHARED_LINKER_FLAGS_INIT -Wl,--eh-frame-hdr) # musl-gcc leaves the index of the unwind tables out
