#include "agent/recorder/reports.h"

#include <errno.h>

int reports_fold(struct reports *reports, const struct archive *archive UNUSED, size_t end,
                 struct error *error UNUSED) {
    reports->folded = end;
    return 0;
}

int reports_write(struct reports *reports UNUSED, const struct options *options UNUSED,
                  struct buffer *out UNUSED, struct error *error) {
    return fail(error, ENOTSUP, "Contrail does not have outputs other than JFR yet. Use file=NAME.jfr");
}

size_t reports_memory(const struct reports *reports UNUSED) {
    return 0;
}

void reports_reset(struct reports *reports) {
    *reports = (struct reports){0};
}
