// Built twice, with functions of different names at the same address.
#include "spin.h"

static DISTINCT void SPIN(int microseconds) {
    spin_us(microseconds);
}

__attribute__((visibility("default"))) void plugin_run(int microseconds) {
    SPIN(microseconds);
}
