// Tags its work with a context, and notes each order as an event. docs/native.md runs it.
#include <asprof.h>

#include <stdio.h>
#include <string.h>

static volatile unsigned checksum;

static __attribute__((noinline)) void price_order(int items) {
    for (int i = 0; i < items * 5000000; i++) checksum = checksum * 31 + i;
}

int main(void) {
    const int order_event = asprof_create_user_jfr_key("order");
    const char *const tenants[] = {"acme", "globex"};
    for (int order = 0; order < 6; order++) {
        int64_t context = asprof_create_context(&(asprof_label){"tenant", tenants[order % 2]}, 1);
        int64_t before = asprof_set_context_id(context);

        int items = order % 2 ? 12 : 4;
        price_order(items);
        char text[32];
        snprintf(text, sizeof text, "%d items", items);
        asprof_emit_user_jfr(order_event, (const uint8_t *)text, strlen(text));

        asprof_set_context_id(before);
        asprof_release_context(context);
    }
    return 0;
}
