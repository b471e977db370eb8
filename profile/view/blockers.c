#include "profile/view/blockers.h"

#include "base/compare.h"
#include "profile/classify/own_code.h"

#include <inttypes.h>
#include <stdlib.h>

const struct naming DEADLOCK_NAMING = {.dot = true, .norm = true, .lines = true};

// One row, and then a sum of rows.
struct share {
    struct blocking blocking;
    uint32_t doing_name; // in the view
};

static int by_parties(const struct blocking *a, const struct blocking *b) {
    return a->method != b->method     ? COMPARE(a->method, b->method)
           : a->blocker != b->blocker ? COMPARE(a->blocker, b->blocker)
                                      : COMPARE(a->waiter, b->waiter);
}

static int by_parties_of_share(const void *left, const void *right) {
    return by_parties(&((const struct share *)left)->blocking, &((const struct share *)right)->blocking);
}

static int largest_first(const void *left, const void *right) {
    const struct blocking *a = &((const struct share *)left)->blocking,
                          *b = &((const struct share *)right)->blocking;
    return a->nanos != b->nanos ? COMPARE(b->nanos, a->nanos) : by_parties(a, b);
}

bool is_releasing(const char *name) {
    static const char *const PARTS[] = {"unlock", "unpark", "notify"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strstr(name, PARTS[i])) return true;
    return false;
}

// The user's innermost frame, unless that is the blocker's method. Then it is what that method calls.
static uint32_t frame_of_work(struct view *view, struct own_code *own, const struct row *row,
                              uint32_t method) {
    const struct profile *profile = view->profile;
    struct stack stack = profile_stack(profile, row->key.stack);
    if (!stack.depth || !method) return 0;
    uint32_t position = own_code_party_position(own, stack);
    view->text.size = 0;
    put_method_label(&view->text, profile, stack.frames[position]);
    if (strcmp(buffer_text(&view->text), profile_string(profile, method)) != 0) return stack.frames[position];
    for (uint32_t i = ++position; i < stack.depth; i++)
        if (is_releasing(profile_string(profile, profile_frame(profile, stack.frames[i])->name))) return 0;
    return position < stack.depth ? stack.frames[position] : 0;
}

// Adds to a key's sum, and returns that.
static uint64_t add_to(struct view *view, struct id_map *sums, uint64_t key, uint64_t amount) {
    uint64_t sum = id_map_get(sums, key) + amount;
    if (sum) view->failed |= !id_map_put(sums, key, sum);
    return sum;
}

static struct share sum_shares(struct view *view, const struct share *shares, size_t count) {
    struct share sum = {
        .blocking = {shares->blocking.method, shares->blocking.blocker, shares->blocking.waiter}};
    struct id_map by_method = {0}, by_doing = {0};
    uint64_t method_nanos = 0, doing_nanos = 0;
    for (const struct share *share = shares; share < shares + count; share++) {
        const struct blocking *row = &share->blocking;
        sum.blocking.nanos += row->nanos;
        uint64_t nanos = add_to(view, &by_method, row->waiter_method, row->nanos);
        if (nanos > method_nanos) sum.blocking.waiter_method = row->waiter_method;
        method_nanos = MAX(method_nanos, nanos);
        nanos = row->doing ? add_to(view, &by_doing, share->doing_name, row->nanos) : 0;
        if (nanos > doing_nanos) sum.blocking.doing = row->doing;
        doing_nanos = MAX(doing_nanos, nanos);
    }
    if (doing_nanos <= sum.blocking.nanos / 2) sum.blocking.doing = 0;
    id_map_free(&by_method);
    id_map_free(&by_doing);
    return sum;
}

static void list_shares(struct view *view, unsigned side, struct buffer *shares) {
    const struct profile *profile = view->profile;
    struct own_code own;
    own_code_open(&own, profile, view->options->mine);
    for (const struct row *row = profile->rows; row && row < profile->rows + profile->row_count; row++) {
        if (row->key.kind != KIND_BLAME || row->key.side != side || !view_passes(view, row)) continue;
        const struct profile_context *context = profile_context(profile, row->key.context);
        struct share share = {.blocking = {context_label(profile, context, BLOCKER_METHOD_LABEL),
                                           context_label(profile, context, BLOCKER_LABEL),
                                           context_label(profile, context, WAITER_LABEL),
                                           context_label(profile, context, WAITER_PREFIX "method"),
                                           .nanos = row->weight}};
        share.blocking.doing = frame_of_work(view, &own, row, share.blocking.method);
        if (share.blocking.doing) share.doing_name = view_frame_name(view, share.blocking.doing);
        buffer_put(shares, &share, sizeof share);
    }
    view->failed |= own_code_close(&own) || shares->failed;
}

size_t rank_blockings(struct view *view, unsigned side, struct blocking *list, size_t most) {
    struct buffer buffer = {0};
    list_shares(view, side, &buffer);
    struct share *shares = (struct share *)buffer.data;
    size_t count = buffer.size / sizeof *shares, sums = 0;
    if (count) qsort(shares, count, sizeof *shares, by_parties_of_share);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !by_parties_of_share(&shares[first], &shares[end])) end++;
        shares[sums++] = sum_shares(view, shares + first, end - first);
    }
    if (sums) qsort(shares, sums, sizeof *shares, largest_first);
    for (size_t i = 0; i < MIN(sums, most); i++) list[i] = shares[i].blocking;
    buffer_free(&buffer);
    return MIN(sums, most);
}

static void put_string(struct buffer *out, const struct profile *profile, uint32_t string,
                       const char *if_none) {
    const char *text = string ? profile_string(profile, string) : if_none;
    put_on_one_line(out, text, strlen(text));
}

void put_blocking(struct buffer *out, const struct profile *profile, const struct blocking *blocking) {
    put_string(out, profile, blocking->method,
               blocking->blocker ? "Code that was not sampled" : "An unknown thread");
    if (blocking->blocker) {
        buffer_put_text(out, ", for ");
        put_string(out, profile, blocking->blocker, "");
        buffer_put_byte(out, ',');
    }
    buffer_put_text(out, " cost ");
    put_string(out, profile, blocking->waiter, "others");
    buffer_put_byte(out, ' ');
    unit_put_amount(out, UNIT_NANOS, blocking->nanos);
}

size_t list_deadlock(const struct profile *profile, size_t first, const struct deadlocked_thread **threads,
                     size_t most) {
    size_t total, count = 0;
    const struct deadlocked_thread *all = profile_deadlocked_threads(profile, &total);
    for (size_t i = 0; i < total && count < most; i++) {
        if (all[i].deadlock != all[first].deadlock || all[i].side != all[first].side) continue;
        if (i < first) return 0;
        threads[count++] = &all[i];
    }
    for (size_t done = 1; done < count; done++) {
        for (size_t i = done; i < count; i++) {
            if (threads[i]->thread_id != threads[done - 1]->owner_id) continue;
            const struct deadlocked_thread *owner = threads[i];
            threads[i] = threads[done];
            threads[done] = owner;
        }
    }
    return count;
}

static void put_thread(struct buffer *out, const struct profile *profile, uint32_t name, uint64_t id) {
    if (name)
        put_string(out, profile, name, "");
    else
        buffer_printf(out, "thread #%" PRIu64, id);
}

void put_deadlocked_thread(struct buffer *out, const struct profile *profile,
                           const struct deadlocked_thread *thread) {
    put_thread(out, profile, thread->thread, thread->thread_id);
    if (thread->works_for) {
        buffer_put_text(out, ", for ");
        put_string(out, profile, thread->works_for, "");
        buffer_put_byte(out, ',');
    }
    buffer_put_text(out, " waits for the ");
    put_string(out, profile, thread->lock, "lock");
    buffer_put_text(out, " that ");
    // The owner's own event has its current name, and is the only one to name a virtual thread.
    size_t count;
    const struct deadlocked_thread *all = profile_deadlocked_threads(profile, &count);
    uint32_t owner = thread->owner;
    for (size_t i = 0; i < count; i++)
        if (all[i].deadlock == thread->deadlock && all[i].thread_id == thread->owner_id)
            owner = all[i].thread;
    put_thread(out, profile, owner, thread->owner_id);
    buffer_put_text(out, " holds");
}
