#include "native/imports.h"

#include <dlfcn.h>

__attribute__((used)) void *lookup_original, *lookup_in_handle;
void lookup_dispatch(void);

// RTLD_NEXT is -1 and RTLD_DEFAULT is 0. Only a jump keeps the caller's return address, which they go by.
__asm__(".pushsection .text\n"
        ".hidden lookup_dispatch\n"
        ".globl lookup_dispatch\n"
        ".type lookup_dispatch, @function\n"
        "lookup_dispatch:\n"
        ".cfi_startproc\n"
        "endbr64\n"
        "leaq 1(%rdi), %rax\n"
        "cmpq $1, %rax\n"
        "ja 1f\n"
        "jmp *lookup_original(%rip)\n"
        "1: jmp *lookup_in_handle(%rip)\n"
        ".cfi_endproc\n"
        ".size lookup_dispatch, . - lookup_dispatch\n"
        ".popsection");

struct import_hook lookup_hook(void *(*look_up)(void *handle, const char *name)) {
    lookup_original = (void *)dlsym;
    lookup_in_handle = (void *)look_up;
    return (struct import_hook){"dlsym", lookup_original, (void *)lookup_dispatch, false};
}
