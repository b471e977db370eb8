#include "profile/decode/parties.h"

#include "profile/model/blame.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *text_at(const struct parties *parties, uint32_t number) {
    return parties->texts.items[number].bytes;
}

static const char *end_of_text(const struct parties *parties, uint32_t number) {
    return text_at(parties, number) + parties->texts.items[number].size;
}

static void put_terminated(struct buffer *out, const char *text) {
    buffer_put(out, text, strlen(text) + 1);
}

static uint32_t add_text(struct parties *parties) {
    return profile_intern_buffer(parties->env->profile, &parties->texts, &parties->text);
}

// Text 0 is no thread and no labels, and party 0 has both.
void parties_begin_chunk(struct parties *parties) {
    struct profile *profile = parties->env->profile;
    profile_intern(profile, &parties->texts, "\0\0", 3);
    profile_intern(profile, &parties->list, &(struct party){0}, sizeof(struct party));
    own_code_open(&parties->own_code, profile, parties->env->options->mine);
}

void parties_end_chunk(struct parties *parties) {
    parties->env->profile->out_of_memory |= own_code_close(&parties->own_code) != 0;
    id_map_free(&parties->thread_texts);
    id_map_free(&parties->label_texts);
    id_map_free(&parties->joined);
    buffer_free(&parties->text);
}

size_t parties_memory(const struct parties *parties) {
    return intern_memory(&parties->texts) + intern_memory(&parties->list);
}

void parties_free(struct parties *parties) {
    intern_free(&parties->texts);
    intern_free(&parties->list);
}

static uint32_t thread_text(struct parties *parties, const struct jfr_record *event, unsigned field) {
    uint64_t key = event->values[field], known = id_map_get(&parties->thread_texts, key);
    if (known) return (uint32_t)known;
    struct jfr_record thread;
    uint32_t number = 0;
    if (jfr_follow(event, field, &thread)) {
        bool is_virtual = thread_is_virtual(&thread);
        uint64_t id = is_virtual ? number_named(&thread, "javaThreadId") : thread_id_of(&thread);
        const char *name = thread_name_of(parties->env, &thread);
        parties->text.size = 0;
        buffer_printf(&parties->text, "%" PRIu64 "%c", id << 1 | is_virtual, 0);
        put_terminated(&parties->text, name);
        put_pool_of_thread(parties->env->profile, name, is_virtual, &parties->text);
        buffer_put_byte(&parties->text, 0);
        number = id || *name ? add_text(parties) : 0;
    }
    remember(parties->env, &parties->thread_texts, key, RESOLVED | number);
    return number;
}

static uint32_t label_text(struct parties *parties, uint64_t id, uint64_t span_name) {
    if (!parties->contexts->is_wanted || !(id | span_name)) return 0;
    uint64_t key = hash_word(hash_word(id, id_map_get(&parties->contexts->label_sets, id)), span_name);
    uint64_t known = id_map_get(&parties->label_texts, key);
    if (known) return (uint32_t)known;
    parties->text.size = 0;
    contexts_put_text(parties->contexts, id, span_name, &parties->text);
    uint32_t number = add_text(parties);
    remember(parties->env, &parties->label_texts, key, RESOLVED | number);
    return number;
}

uint32_t party_of(struct parties *parties, const struct jfr_record *event, unsigned thread_field,
                  const struct context_fields *context) {
    struct party party;
    memset(&party, 0, sizeof party);
    party.thread = thread_text(parties, event, thread_field);
    resolved thread = party.thread ? resolve_thread(parties->threads, event, thread_field) : 0;
    party.profile_thread = (uint32_t)thread;
    party.category = (uint16_t)(thread >> RESOLVED_CATEGORY_SHIFT);
    if (context)
        party.labels = label_text(parties, event->values[context->id], event->values[context->span_name]);
    if (context && parties->needs_contexts)
        party.profile_context = (uint32_t)resolve_context(parties->contexts, event, context);
    const struct load_options *options = parties->env->options;
    if (context && (parties->env->profile->keep & KEEP_TRACE_IDS || options->condition_count)) {
        party.trace_hi = event->values[context->trace_hi];
        party.trace_lo = event->values[context->trace_lo];
        party.span_id = event->values[context->span_id];
    }
    return profile_intern(parties->env->profile, &parties->list, &party, sizeof party);
}

const struct party *party_at(const struct parties *parties, uint32_t party) {
    return (const struct party *)parties->list.items[party].bytes;
}

uint64_t party_thread_id(const struct parties *parties, uint32_t party) {
    return strtoull(text_at(parties, party_at(parties, party)->thread), NULL, 10);
}

const char *party_thread_name(const struct parties *parties, uint32_t party) {
    return next_string(text_at(parties, party_at(parties, party)->thread));
}

#define FOR_EACH_KEY(key, parties, labels)                                                                   \
    for (const char *(key) = next_string(text_at(parties, labels));                                          \
         (labels) && (key) < end_of_text(parties, labels); (key) = next_string(next_string(key)))

bool party_put_work(const struct parties *parties, uint32_t party, struct buffer *out) {
    uint32_t labels = party_at(parties, party)->labels;
    size_t start = out->size;
    FOR_EACH_KEY(key, parties, labels) {
        if (!strcmp(key, "endpoint") && *next_string(key)) {
            out->size = start;
            buffer_put_text(out, next_string(key));
            break;
        }
        if (*key && *next_string(key))
            buffer_printf(out, "%s%s=%s", out->size > start ? " " : "", key, next_string(key));
    }
    if (out->size == start) buffer_put_text(out, text_at(parties, labels));
    return out->size > start;
}

static void put_who(struct parties *parties, const char *key, uint32_t party) {
    struct buffer *out = &parties->text;
    put_terminated(out, key);
    if (!party_put_work(parties, party, out) && party_at(parties, party)->thread)
        buffer_printf(out, "pool=%s", next_string(party_thread_name(parties, party)));
    buffer_put_byte(out, 0);
}

static void put_method(struct parties *parties, const char *key, uint32_t stack) {
    const struct profile *profile = parties->env->profile;
    struct stack frames = profile_stack(profile, stack);
    uint32_t frame = frames.depth ? frames.frames[own_code_party_position(&parties->own_code, frames)] : 0;
    if (!frame) return;
    struct buffer *out = &parties->text;
    put_terminated(out, key);
    put_method_label(out, profile, frame);
    buffer_put_byte(out, 0);
}

// Threads are many, so their names are left out unless the user asks for them.
static bool is_asked_for(const struct load_options *options, const char *key) {
    for (size_t i = 0; i < options->condition_count; i++)
        if (options->conditions[i].facet == FACET_LABEL && !strcmp(options->conditions[i].key, key))
            return true;
    for (size_t i = 0; i < options->only_label_count; i++)
        if (options->only_labels[i].facet == FACET_LABEL && !strcmp(options->only_labels[i].key, key))
            return true;
    return false;
}

static void put_waiter(struct parties *parties, struct side_of_wait waiter) {
    const struct profile *profile = parties->env->profile;
    struct buffer *out = &parties->text;
    const char *name = party_thread_name(parties, waiter.party);
    put_who(parties, WAITER_LABEL, waiter.party);
    put_method(parties, WAITER_PREFIX "method", waiter.stack);
    struct stack stack = profile_stack(profile, waiter.stack);
    const struct frame *leaf = stack.depth ? profile_frame(profile, stack.frames[stack.depth - 1]) : NULL;
    if (leaf && frame_is_class(leaf->type))
        buffer_printf(out, WAITER_PREFIX "lock%c%s%c", 0, profile_string(profile, leaf->name), 0);
    buffer_printf(out, WAITER_PREFIX "pool%c%s%c", 0, next_string(name), 0);
    if (is_asked_for(parties->env->options, WAITER_PREFIX "thread"))
        buffer_printf(out, WAITER_PREFIX "thread%c%s%c", 0, name, 0);
    uint32_t labels = party_at(parties, waiter.party)->labels;
    if (*text_at(parties, labels))
        buffer_printf(out, WAITER_PREFIX "span%c%s%c", 0, text_at(parties, labels), 0);
    FOR_EACH_KEY(key, parties, labels) {
        if (*key) buffer_printf(out, WAITER_PREFIX "%s%c%s%c", key, 0, next_string(key), 0);
    }
}

resolved parties_join(struct parties *parties, struct side_of_wait blocker, struct side_of_wait waiter) {
    enum { MAX_JOINED = 1 << 18 };
    if (!parties->contexts->is_wanted) return RESOLVED;
    uint64_t key = hash_word(hash_word((uint64_t)blocker.party << 32 | blocker.stack, 0),
                             (uint64_t)waiter.party << 32 | waiter.stack);
    resolved context = id_map_get(&parties->joined, key);
    if (context) return context;
    const struct party *party = party_at(parties, blocker.party);
    const char *labels = text_at(parties, party->labels), *keys = next_string(labels);
    parties->text.size = 0;
    put_terminated(&parties->text, labels);
    put_who(parties, BLOCKER_LABEL, blocker.party);
    put_method(parties, BLOCKER_METHOD_LABEL, blocker.stack);
    put_waiter(parties, waiter);
    if (party->labels) buffer_put(&parties->text, keys, end_of_text(parties, party->labels) - keys);
    context = resolve_context_text(parties->contexts, &parties->text, party->trace_hi, party->trace_lo,
                                   party->span_id);
    if (parties->joined.count == MAX_JOINED) id_map_free(&parties->joined);
    remember(parties->env, &parties->joined, key, context);
    return context;
}
