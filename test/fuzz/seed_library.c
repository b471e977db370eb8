// A small library with both kinds of call frame information, and names to demangle. It is never run.
__asm__(".cfi_sections .eh_frame, .debug_frame");

void fill(char *bytes);

int with_large_frame(int at) __asm__("_ZN4shop4CartISt6vectorIiSaIiEES3_E5totalEv");
int with_large_frame(int at) {
    char bytes[5000];
    if (at < 0) return 0;
    fill(bytes);
    return bytes[at];
}

int with_realigned_frame(int size) __asm__("_RNvMCs1234_4shopINtB2_4CartjE5total");
int with_realigned_frame(int size) {
    _Alignas(64) char aligned[64];
    char varying[size];
    fill(aligned);
    fill(varying);
    return aligned[1] + varying[1];
}

int plain(int number) {
    return with_large_frame(number) + 1;
}
