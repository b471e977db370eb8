#include "profile/findings/findings.h"

#include "base/compare.h"
#include "profile/findings/inquiry.h"
#include "profile/model/facts.h"

#include <stdlib.h>

static int by_cost(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    if (a->is_fatal != b->is_fatal) return COMPARE(b->is_fatal, a->is_fatal);
    if (a->cost_ns != b->cost_ns) return COMPARE(b->cost_ns, a->cost_ns);
    return a->cost_bytes != b->cost_bytes ? COMPARE(b->cost_bytes, a->cost_bytes) : strcmp(a->id, b->id);
}

static void note_few_samples(struct inquiry *inquiry) {
    const struct totals *wall = &inquiry->facts->totals[KIND_WALL];
    const struct finding *finding = inquiry->finding;
    double widening = profile_facts_wall_widening(inquiry->facts);
    if (finding->kinds != KIND_BIT(KIND_WALL) || !wall->interval || widening < 2) return;
    double samples = (double)finding->cost_ns / (double)wall->interval / widening;
    if (samples >= 2 * MIN_SAMPLES) return;
    unsigned count = (unsigned)MAX(samples + 0.5, 1);
    add_detail(inquiry,
               text_of(inquiry,
                       "This is rough, since it rests on about %u wall-clock sample%s. Record for longer, or "
                       "give wall an interval",
                       count, count == 1 ? "" : "s"));
}

int findings_make(struct findings *findings, const struct profile *profile,
                  const struct view_options *options) {
    *findings = (struct findings){0};
    struct inquiry inquiry;
    inquiry_open(&inquiry, profile, options, &findings->texts);
    for (const struct finding_rule *rule = FINDING_RULES; rule < FINDING_RULES + FINDING_RULE_COUNT; rule++) {
        struct finding finding = {.id = rule->id, .advice = rule->advice, .flags = rule->flags};
        inquiry.rule = rule;
        inquiry.finding = &finding;
        switch (rule->check(&inquiry)) {
        case RAISES:
            note_few_samples(&inquiry);
            findings->items[findings->count++] = finding;
            break;
        case PASSES: findings->passed[findings->passed_count++] = rule->id; break;
        case LACKS_EVENTS:
            findings->unchecked[findings->unchecked_count++] =
                (struct unchecked_rule){rule->id, rule->remedy};
            break;
        }
        id_map_free(&inquiry.noted);
    }
    qsort(findings->items, findings->count, sizeof *findings->items, by_cost);
    return inquiry_close(&inquiry);
}

void findings_free(struct findings *findings) {
    arena_free(&findings->texts);
}
