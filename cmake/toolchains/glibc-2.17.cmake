# Builds against the old glibc that scripts/package fetches. All other headers, the kernel's too, are the host's.
set(sysroot $ENV{CONTRAIL_CACHE}/glibc-2.17/x86_64-conda-linux-gnu/sysroot)
# Without it, the host's glibc would stand in unnoticed.
if(NOT EXISTS ${sysroot})
    message(FATAL_ERROR "There is no glibc 2.17 in CONTRAIL_CACHE. Build the release with scripts/package.")
endif()
set(CMAKE_C_FLAGS_INIT "--sysroot=${sysroot} -B${sysroot}/usr/lib64 -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu")
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
# The host's shared libraries ask for its newer glibc.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${sysroot}/usr/lib64 -L${sysroot}/lib64 -Wl,--allow-shlib-undefined")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "-L${sysroot}/usr/lib64 -L${sysroot}/lib64")
