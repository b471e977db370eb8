#include "agent/sources/deadlocks.h"

#include "agent/support/log.h"
#include "native/cpu_timer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LOCKS_PER_CHECK = 512, MAX_DEADLOCKS = 1024 };

// A waiter in the graph.
struct node {
    const struct waiter *waiter;
    struct node *next;        // the holder of its lock, if that waits too
    const struct node *visit; // where the search that reached it began
};

struct graph {
    struct node *nodes;
    size_t count;
    struct id_map by_thread, first_waiters; // a node's index plus 1, by its thread and by its lock
};

// Finding a holder is the costly step, so it is done once for each lock.
static void link_node(struct graph *graph, struct observer *observer, struct node *node) {
    uint64_t first = id_map_get(&graph->first_waiters, node->waiter->lock);
    if (first) {
        node->next = graph->nodes[first - 1].next;
    } else if (id_map_put(&graph->first_waiters, node->waiter->lock, node - graph->nodes + 1)) {
        uint64_t holder = id_map_get(&graph->by_thread, find_holder(observer, node->waiter).id);
        node->next = holder ? &graph->nodes[holder - 1] : NULL;
    }
}

// Follows the holders from a node. Returns a member of the cycle that they run into, if that is a new one.
static const struct node *find_cycle(struct graph *graph, struct observer *observer, struct node *start) {
    struct node *node = start;
    for (; node && !node->visit; node = node->next) {
        node->visit = start;
        link_node(graph, observer, node);
    }
    return node && node->visit == start && node->next != node ? node : NULL;
}

// Where no hook saw the wait begin, the thread's CPU time shows that it is still the same wait. A thread
// that waits for a monitor does wake up now and then, so the time is rounded.
static uint64_t fingerprint_of(const struct waiter *waiter) {
    enum { ROUNDED_BITS = 21 };
    if (waiter->since || waiter->id & VIRTUAL_THREAD_BIT) return waiter->since;
    return clock_ns(thread_cpu_clock((pid_t)waiter->id)) >> ROUNDED_BITS;
}

static bool record_member(struct observer *observer, const struct node *node, uint64_t id,
                          struct buffer *text) {
    union {
        struct deadlock_part part;
        char room[sizeof(struct deadlock_part) + MAX_CLASS_NAME];
    } payload = {.part = {id, node->waiter->lock, node->next->waiter->id}};
    size_t name_size = find_lock_class(observer, node->waiter, payload.part.class_name);
    buffer_put_byte(text, '"');
    bool is_recorded =
        observe(observer, &(struct observation){.thread = node->waiter->id,
                                                .kind = RECORD_DEADLOCK,
                                                .payload = &payload,
                                                .payload_size = sizeof payload.part + name_size,
                                                .name = text});
    for (char *at = payload.part.class_name; (at = strchr(at, '/'));) *at = '.';
    if (node->waiter->id & VIRTUAL_THREAD_BIT)
        buffer_printf(text, "\" (virtual thread %" PRIu64 ")", node->waiter->id & ~VIRTUAL_THREAD_BIT);
    else
        buffer_put_byte(text, '"');
    buffer_printf(text, " waits for %s%s, held by ", name_size > 1 ? "a " : "a lock",
                  payload.part.class_name);
    return is_recorded;
}

static bool record_cycle(struct observer *observer, const struct node *first, uint64_t id, bool is_new) {
    struct buffer text = {0};
    bool is_whole = true;
    const struct node *node = first;
    do {
        if (node != first) buffer_put_text(&text, "the next; ");
        is_whole &= record_member(observer, node, id, &text);
    } while ((node = node->next) != first);
    if (is_whole && is_new) log_message(LOG_WARN, "Deadlock: %sthe first", buffer_text(&text));
    buffer_free(&text);
    return is_whole;
}

static void check_cycle(struct deadlocks *deadlocks, struct observer *observer, const struct node *first,
                        int64_t stale_before, struct id_map *suspects) {
    uint64_t id = 0, fingerprint = 0;
    const struct node *node = first;
    do {
        uint64_t member = hash_word(hash_word(node->waiter->id, 0), node->waiter->lock);
        id += member;
        fingerprint += hash_word(member, fingerprint_of(node->waiter));
    } while ((node = node->next) != first);
    id = id >> 2 | 1;
    int64_t recorded = (int64_t)id_map_get(&deadlocks->recorded, id);
    if (recorded && recorded >= stale_before) return;
    if (!recorded && deadlocks->recorded.count == MAX_DEADLOCKS) return;
    if (id_map_get(&deadlocks->suspects, fingerprint) && record_cycle(observer, first, id, !recorded))
        id_map_put(&deadlocks->recorded, id, monotonic_ns());
    else
        id_map_put(suspects, fingerprint, 1);
}

bool deadlocks_check(struct deadlocks *deadlocks, struct observer *observer, const struct waiter *waiters,
                     size_t count, int64_t stale_before) {
    struct id_map suspects = {0};
    struct graph graph = {.nodes = count > 1 ? calloc(count, sizeof *graph.nodes) : NULL};
    for (; graph.nodes && graph.count < count; graph.count++) {
        graph.nodes[graph.count].waiter = &waiters[graph.count];
        id_map_put(&graph.by_thread, waiters[graph.count].id, graph.count + 1);
    }
    size_t searched = 0;
    for (; searched < graph.count && graph.first_waiters.count < LOCKS_PER_CHECK; searched++) {
        struct node *start = &graph.nodes[(deadlocks->first_waiter + searched) % count];
        const struct node *cycle = find_cycle(&graph, observer, start);
        if (cycle) check_cycle(deadlocks, observer, cycle, stale_before, &suspects);
    }
    if (!suspects.count) deadlocks->first_waiter += searched;
    free(graph.nodes);
    id_map_free(&graph.by_thread);
    id_map_free(&graph.first_waiters);
    id_map_free(&deadlocks->suspects);
    deadlocks->suspects = suspects;
    return suspects.count;
}

void deadlocks_free(struct deadlocks *deadlocks) {
    id_map_free(&deadlocks->suspects);
    id_map_free(&deadlocks->recorded);
}
