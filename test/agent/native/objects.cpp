// C++ in a library that is loaded late.
#include <cstdlib>
#include <cstring>
#include <stdexcept>

// As in libcurl and libxml2: a pointer in the library's data.
void (*volatile release)(void *) = free;

extern "C" {

int throw_and_catch() {
    try {
        throw std::runtime_error("thrown");
    } catch (const std::exception &caught) {
        return std::strcmp(caught.what(), "thrown") == 0;
    }
}

char *leak_in_library() {
    return new char[70000];
}

void tidy_in_library() {
    delete[] new char[900000];
    release(strdup("text"));
}
}
