// Works and emits events under labels and a span, while Contrail records. Usage: tagged COMMAND
#include "asprof.h"

#include <stdio.h>
#include <time.h>

static void spin(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
    }
}

int main(int count, char **arguments) {
    asprof_init();
    asprof_error_t error = count == 2 ? asprof_execute(arguments[1], NULL) : "give one command";
    if (error) return fprintf(stderr, "%s\n", error);
    int key = asprof_create_user_jfr_key("order");

    asprof_define_context(7, (asprof_label[]){{"endpoint", "/cart"}, {"tenant", "Zoë"}}, 2);
    asprof_set_context_id(7);
    asprof_set_span(1, 2, 0xabc, asprof_intern_span_name("checkout"));
    spin();
    int failed = asprof_emit_user_jfr_with_stack(key, (const uint8_t *)"paid", 4);

    asprof_define_context(8, (asprof_label[]){{"endpoint", "/pay"}}, 1);
    asprof_set_context_id(8);
    asprof_set_span(0, 0, 0, 0);
    spin();
    failed |= asprof_emit_user_jfr(key, (const uint8_t[]){0xff, 0, 1}, 3);
    return asprof_execute("stop", NULL) || failed;
}
