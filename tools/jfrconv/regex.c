#include "regex.h"

#include <errno.h>
#include <stdlib.h>

#if CONTRAIL_HAS_PCRE2
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct regexes {
    pcre2_match_data *match;
    size_t count;
    pcre2_code *codes[];
};

static bool any_matches(const void *data, const char *name, size_t size) {
    const struct regexes *regexes = data;
    for (size_t i = 0; i < regexes->count; i++)
        if (pcre2_match(regexes->codes[i], (PCRE2_SPTR)name, size, 0, 0, regexes->match, NULL) >= 0)
            return true;
    return false;
}

int regex_compile(struct matcher *matcher, const char *flag, const char *const *patterns, size_t count,
                  struct error *error) {
    if (!count) return 0;
    struct regexes *regexes = calloc(1, sizeof *regexes + count * sizeof(pcre2_code *));
    *matcher = (struct matcher){any_matches, regexes};
    if (!regexes || !(regexes->match = pcre2_match_data_create(1, NULL)))
        return fail(error, ENOMEM, "out of memory");
    for (; regexes->count < count; regexes->count++) {
        const char *pattern = patterns[regexes->count];
        int code;
        PCRE2_SIZE offset;
        regexes->codes[regexes->count] =
            pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                          PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF, &code, &offset, NULL);
        if (regexes->codes[regexes->count]) continue;
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(code, cause, sizeof cause);
        return fail(error, EINVAL, "%s takes a regular expression, and '%s' is not one: %s, at offset %zu%s",
                    flag, pattern, (const char *)cause, (size_t)offset,
                    *pattern == '*' ? ". Write .* for any text" : "");
    }
    return 0;
}

void regex_free(struct matcher *matcher) {
    struct regexes *regexes = (struct regexes *)matcher->data;
    if (!regexes) return;
    for (size_t i = 0; i < regexes->count; i++) pcre2_code_free(regexes->codes[i]);
    pcre2_match_data_free(regexes->match);
    free(regexes);
}
#else
int regex_compile(struct matcher *matcher UNUSED, const char *flag, const char *const *patterns UNUSED,
                  size_t count, struct error *error) {
    if (!count) return 0;
    return fail(error, ENOTSUP,
                "%s needs PCRE2, and this jfrconv was built without it. Install libpcre2-dev, and "
                "build it again",
                flag);
}

void regex_free(struct matcher *matcher UNUSED) {}
#endif
