// Turns one event into samples: finds its kind and state, weighs it, resolves its context, stack and thread,
// asks the filter, and calls the sink. A binding holds all that is the same for every event of a type.
#include "profile/decode/samples.h"

#include "profile/decode/fields.h"
#include "profile/decode/heap_events.h"
#include "profile/decode/pauses.h"
#include "profile/decode/request_events.h"

// An event that stands for more idle samples than this is damaged.
enum { MAX_BATCH = 1 << 24 };

// Fewer events of a type in a chunk are not worth counting as repeats.
enum { MANY_EVENTS = 4096 };

// A longer batch is split into coarser steps, so that one small event cannot take seconds to decode.
enum { MAX_BATCH_STEPS = 2048 };

// A state's name contains one of these words.
static const struct {
    const char *word;
    enum state state;
} STATE_WORDS[] = {
    {"DEFAULT", STATE_RUNNING}, {"RUNNABLE", STATE_RUNNABLE}, {"SLEEPING", STATE_SLEEPING},
    {"BLOCKED", STATE_BLOCKED}, {"CONTENDED", STATE_BLOCKED}, {"WAIT", STATE_WAITING},
    {"PARKED", STATE_PARKED},   {"SYSCALL", STATE_SYSCALL},
};

static enum state state_of(struct decoder *decoder, struct binding *binding, const struct jfr_record *event) {
    if (binding->state == JFR_NO_FIELD) return binding->source.state;
    uint64_t key = event->values[binding->state];
    if (LIKELY(key < COUNT_OF(binding->states) && binding->states[key])) return binding->states[key] - 1;
    const char *name = text_named(&decoder->env, event, "state");
    // A chunk that has lost its constants still has async-profiler's keys, which are those of enum state.
    enum state state = !*name && binding->may_be_wall && key <= STATE_SLEEPING ? key : STATE_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(STATE_WORDS); i++)
        if (strstr(name, STATE_WORDS[i].word)) state = STATE_WORDS[i].state;
    if (key < COUNT_OF(binding->states)) binding->states[key] = state + 1;
    return state;
}

// async-profiler takes a sample whenever so many bytes have been allocated, but notes only the size of the
// block that crossed the line. A smaller block stands for the whole interval.
static uint64_t min_sample_bytes(const struct decoder *decoder, const struct binding *binding) {
    return decoder->env.producer == PRODUCER_ASYNC_PROFILER
               ? interval_at(&decoder->settings, binding->source.interval, 0)
               : 0;
}

// Sets the unit, the interval, the count and the weight of one sample.
static void weigh(const struct decoder *decoder, const struct binding *binding,
                  const struct jfr_record *event, struct samples *samples) {
    const struct settings *settings = &decoder->settings;
    enum interval interval = binding->source.interval;
    bool is_wall = interval == INTERVAL_WALL || (binding->may_be_wall && samples->key.kind == KIND_WALL);
    samples->interval = is_wall ? wall_interval(settings) : interval_at(settings, interval, samples->time);
    samples->count = 1;
    uint64_t amount = event->values[binding->amount];
    switch (binding->source.weighing) {
    case BY_INTERVAL:
        if (binding->amount != JFR_NO_FIELD) samples->count = MIN(amount, MAX_BATCH);
        samples->unit = !samples->interval                ? UNIT_SAMPLES
                        : samples->key.kind == KIND_EVENT ? UNIT_EVENTS
                                                          : UNIT_NANOS;
        samples->weight = samples->interval;
        break;
    case BY_DURATION:
        samples->unit = UNIT_NANOS;
        samples->weight = jfr_nanos(event, binding->amount);
        if (KINDS[samples->key.kind].periodic) samples->interval = samples->weight;
        break;
    case BY_SIZE:
        samples->unit = UNIT_BYTES;
        if (binding->may_be_inflated)
            amount = corrected_weight(&decoder->first_samples, event->values[binding->time], amount);
        samples->weight = MAX(amount >> 63 ? 0 : amount, min_sample_bytes(decoder, binding));
        if (binding->scale == JFR_NO_FIELD) break;
        double scaled = (double)samples->weight * jfr_real(event, binding->scale);
        samples->weight = scaled >= 0 && scaled < 0x1p60 ? (uint64_t)(scaled + 0.5) : 0;
        break;
    }
}

static uint64_t saturating_multiply(uint64_t weight, uint64_t count) {
    if (LIKELY(!((weight | count) >> 32))) return weight * count; // the check is slow in WebAssembly
    return __builtin_mul_overflow(weight, count, &weight) ? UINT64_MAX : weight;
}

bool clip_samples(const struct decoder *decoder, struct samples *samples) {
    const struct load_options *options = decoder->env.options;
    const struct coverage_tracker *coverage = &decoder->coverage;
    int64_t start = samples->time, end = start + samples->duration;
    if (!filter_keeps_wait(options, start, end)) return false;
    if (!options->whole_waits) {
        start = MAX(start, coverage->recordings[decoder->env.producer].start);
        bool knows_end = decoder->env.chunk->duration && !decoder->env.chunk->unfinished;
        if (knows_end && start < coverage->current.end) end = MIN(end, coverage->current.end);
    }
    filter_clip(options, &start, &end);
    int64_t kept = MAX(end - start, 0);
    if (kept < samples->duration) samples->weight = scaled_down(samples->weight, kept, samples->duration);
    samples->time = start;
    samples->duration = kept;
    return true;
}

// Applies the tests that depend on time, and gives what passes to the sink.
static inline void emit_samples(struct decoder *decoder, const struct binding *binding,
                                const struct jfr_record *event, resolved thread, struct samples *samples) {
    if (UNLIKELY(decoder->coverage.overlaps.size) &&
        is_covered_by_another(&decoder->coverage, samples->key.kind, samples->time + samples->duration))
        return;
    if (!filter_keeps_span(&decoder->env, &decoder->coverage.process, thread, samples->time)) return;
    if (samples->duration ? !clip_samples(decoder, samples)
                          : !filter_keeps_time(decoder->env.options, samples->time))
        return;
    const struct sink *sink = &decoder->sink;
    if (UNLIKELY(binding->is_followed))
        emit_heap_object(decoder, event, samples);
    else if (sink->native_memory && binding->address != JFR_NO_FIELD)
        sink->native_memory(sink->data,
                            event->values[binding->address] | (binding->is_mapping ? MAPPING_ADDRESS : 0),
                            samples->time, samples);
    else
        sink->samples(sink->data, samples);
}

void emit_wait(struct decoder *decoder, resolved thread, struct samples *samples) {
    static const struct binding NO_ADDRESS = {.address = JFR_NO_FIELD};
    emit_samples(decoder, &NO_ADDRESS, NULL, thread, samples);
}

// clang-format off
static const enum activity ACTIVITIES[STATE_COUNT] = {
    [STATE_RUNNING] = ACTIVITY_ON_CPU,
    [STATE_SLEEPING] = ACTIVITY_ASLEEP, [STATE_SYSCALL] = ACTIVITY_ASLEEP,
    [STATE_BLOCKED] = ACTIVITY_WAITING, [STATE_WAITING] = ACTIVITY_WAITING, [STATE_PARKED] = ACTIVITY_WAITING,
};
// clang-format on

bool complete_key(struct decoder *decoder, struct row_key *key, resolved stack, resolved thread,
                  enum state state, const struct evidence *evidence, int64_t time) {
    struct profile *profile = decoder->env.profile;
    key->stack = (uint32_t)stack;
    key->thread = (uint32_t)thread;
    key->side = decoder->env.side;
    if (profile->keep & KEEP_STATES) key->state = state;
    if (profile->keep & KEEP_CATEGORIES)
        key->category = verdict_category(verdict_on(&decoder->verdicts, key->stack),
                                         thread >> RESOLVED_CATEGORY_SHIFT, ACTIVITIES[state]);
    if (UNLIKELY(key->category == PROFILE_CATEGORY_SAFEPOINT) && decoder->env.chunk &&
        is_in_collection(decoder, time))
        key->category = PROFILE_CATEGORY_GC;
    unsigned pool =
        profile->rules && profile->keep & KEEP_POOLS ? verdict_on(&decoder->verdicts, key->stack).pool : 0;
    if (pool) {
        struct profile_thread moved = *profile_thread(profile, key->thread);
        moved.pool = profile_add_string(profile, rules_pool_name(profile->rules, pool));
        key->thread = profile_intern(profile, &profile->threads, &moved, sizeof moved);
    }
    if (profile->keep & (KEEP_REASONS | KEEP_PEERS) || (evidence && evidence->is_pinned))
        explain_sample(decoder, key, state, evidence ? *evidence : (struct evidence){0}, time);
    return filter_keeps_key(&decoder->filter, key, state);
}

static enum kind kind_of_execution_sample(const struct settings *settings, enum state state) {
    bool has_wall = settings->intervals[INTERVAL_WALL].count;
    return state == STATE_SLEEPING || (state == STATE_RUNNABLE && has_wall) ? KIND_WALL
                                                                            : settings->event_kind;
}

// Tells before the stack is decoded. Other producers' chunks may rely on the stacks of the chunk before.
static bool is_out_of_range(const struct decoder *decoder, const struct binding *binding, enum kind kind,
                            int64_t time) {
    const struct load_options *options = decoder->env.options;
    if (LIKELY(filter_keeps_time(options, time)) || binding->duration != JFR_NO_FIELD) return false;
    return time > options->from || (kind != KIND_WALL && decoder->env.producer == PRODUCER_CONTRAIL);
}

// A wait that stands for n is written n times in a row. The copies give 0, 2, 4..., which add up to n(n - 1).
static uint64_t widening_of(struct binding *binding, const struct jfr_record *event) {
    if (binding->duration == JFR_NO_FIELD) return MAX(event->values[binding->stands_for], 1) - 1;
    uint64_t wait = hash_word(event->values[binding->time], event->values[binding->duration]);
    binding->copies = wait == binding->last_wait ? binding->copies + 1 : 0;
    binding->last_wait = wait;
    return binding->recorder == 1u << PRODUCER_CONTRAIL ? 2 * binding->copies : 0;
}

static void read_sample(struct decoder *decoder, struct binding *binding, const struct jfr_record *event) {
    const struct load_options *options = decoder->env.options;
    enum state state = state_of(decoder, binding, event);
    enum kind kind =
        binding->may_be_wall ? kind_of_execution_sample(&decoder->settings, state) : binding->source.kind;
    decoder->env.facts->present |= KIND_BIT(kind);
    if (!filter_keeps_kind(options, kind)) return;
    decoder->coverage.current.kinds |= KIND_BIT(kind);
    decoder->env.facts->recorders[kind] |= binding->recorder;
    int64_t time = jfr_time(decoder->env.chunk, event->values[binding->time]);
    if (is_out_of_range(decoder, binding, kind, time)) return;
    resolved context = decoder->contexts.is_wanted
                           ? resolve_context(&decoder->contexts, event, &binding->context)
                           : RESOLVED;
    if (UNLIKELY(options->field_count)) context = apply_fields(&decoder->contexts, context, event);
    if (context & RESOLVED_REJECTED) return;
    resolved stack = resolve_stack(&decoder->stacks, event, binding->stack);
    if (UNLIKELY(jfr_is_over_budget(decoder->env.chunk))) return;
    if (binding->source.leaf_class)
        stack = add_class_leaf(&decoder->stacks, stack, event, binding->leaf_class, binding->leaf_type);
    resolved thread = binding->thread == JFR_NO_FIELD
                          ? RESOLVED
                          : resolve_thread(&decoder->threads, event, binding->thread);

    struct samples samples = {.key = {.context = (uint32_t)context, .kind = kind},
                              .time = time,
                              .broken = stack & RESOLVED_BROKEN,
                              .stackless = stack & RESOLVED_MISSING,
                              .folded = (thread | context) & RESOLVED_FOLDED,
                              .overfull = context & RESOLVED_OVERFULL};
    // Contrail's keys are those of enum sample_clock.
    if (event->values[binding->clock] < SAMPLE_CLOCK_COUNT)
        samples.clock = (uint8_t)event->values[binding->clock];
    weigh(decoder, binding, event, &samples);
    uint64_t widened = widening_of(binding, event);
    samples.widened = (uint16_t)MIN(widened, UINT16_MAX);
    uint64_t length = kind == KIND_WALL
                          ? MIN(saturating_multiply(samples.interval, samples.count - 1), UINT64_C(1) << 60)
                          : 0;
    struct evidence evidence = {0};
    if (state != STATE_RUNNING || binding->reason.cause_of_all) {
        evidence = read_evidence(&decoder->reasons, event, &binding->reason);
        evidence.has_context = event->values[binding->context.id] || event->values[binding->context.span_id];
    }
    if (!complete_key(decoder, &samples.key, stack, thread, state, &evidence,
                      samples.time + (int64_t)length / 2))
        return;
    if (binding->duration != JFR_NO_FIELD) samples.duration = jfr_nanos(event, binding->duration);
    if (samples.count <= 1 || !decoder->time_matters || decoder->env.producer == PRODUCER_DATADOG) {
        if (binding->repeated.count) samples.count *= binding->repeated.count;
        samples.weight = binding->repeated.count && binding->repeat_key.summed
                             ? binding->repeated.sum
                             : saturating_multiply(samples.weight, samples.count);
        if (binding->stands_for != JFR_NO_FIELD)
            samples.count *= MIN(MAX(event->values[binding->stands_for], 1), MAX_BATCH);
        emit_samples(decoder, binding, event, thread, &samples);
        return;
    }
    // The samples of an idle thread are batched. They lie an interval apart, or over the span that is given.
    uint64_t left = samples.count, span = jfr_nanos(event, jfr_number_named(event->type, "timeSpan"));
    uint64_t step = span ? span / (left - 1) : MIN(samples.interval, (UINT64_C(1) << 60) / left);
    uint64_t at_once = MIN(MAX(event->values[binding->at_once], 1), left),
             merged = 1 + left / at_once / MAX_BATCH_STEPS;
    for (at_once *= merged, step *= merged; left; samples.time += step) {
        struct samples some = samples;
        some.count = MIN(left, at_once);
        some.weight = saturating_multiply(some.weight, some.count);
        left -= some.count;
        emit_samples(decoder, binding, event, thread, &some);
    }
}

static void read_free(struct decoder *decoder, struct binding *binding, const struct jfr_record *event) {
    int64_t time = jfr_time(decoder->env.chunk, event->values[binding->time]);
    if (filter_keeps_time(decoder->env.options, time))
        decoder->sink.native_memory(decoder->sink.data, event->values[binding->address], time, NULL);
}

static void read_mapping_state(struct decoder *decoder, struct binding *binding,
                               const struct jfr_record *event) {
    int64_t time = jfr_time(decoder->env.chunk, event->values[binding->time]);
    struct mapping_state state = {(int64_t)MIN(number_named(event, "mapped"), INT64_MAX),
                                  MIN(number_named(event, "resident"), INT64_MAX)};
    if (filter_keeps_time(decoder->env.options, time))
        decoder->sink.mapping(decoder->sink.data, number_named(event, "id") | MAPPING_ADDRESS, time, state);
}

static void read_user_event(struct decoder *decoder, struct binding *binding,
                            const struct jfr_record *event) {
    int64_t time = jfr_time(decoder->env.chunk, event->values[binding->time]);
    resolved context = resolve_context(&decoder->contexts, event, &binding->context);
    if (decoder->env.options->field_count) context = apply_fields(&decoder->contexts, context, event);
    resolved stack =
        event->values[binding->stack] ? resolve_stack(&decoder->stacks, event, binding->stack) : RESOLVED;
    resolved thread = resolve_thread(&decoder->threads, event, binding->thread);
    struct row_key key = {0};
    if (context & RESOLVED_REJECTED || jfr_is_over_budget(decoder->env.chunk) ||
        !complete_key(decoder, &key, stack, thread, STATE_RUNNING, NULL, time) ||
        !filter_keeps_time(decoder->env.options, time) ||
        !filter_keeps_span(&decoder->env, &decoder->coverage.process, thread, time))
        return;
    struct user_event decoded = {.time = time,
                                 .sequence = decoder->env.facts->user_events++,
                                 .stack = key.stack,
                                 .thread = key.thread,
                                 .context = (uint32_t)context};
    decoder->sink.user_event(decoder->sink.data, &decoded, event);
}

static bool has_events(const struct decoder *decoder, const char *name) {
    const struct jfr_type *type = jfr_type_named(&decoder->env.chunk->metadata, name);
    return type && decoder->env.chunk->contents[type->index].event_count;
}

// The JDK has two samplers of CPU, and two of allocation. If only the second has events, it counts as the
// first.
static enum kind kind_of_source(struct decoder *decoder, enum kind kind) {
    enum kind usual = usual_kind(kind);
    if (kind == usual) return kind;
    for (size_t i = 0; i < PROFILE_SOURCE_COUNT; i++) {
        bool is_duplicate = PROFILE_SOURCES[i].kind == usual && has_events(decoder, PROFILE_SOURCES[i].event);
        if (is_duplicate) decoder->kinds_apart |= KIND_BIT(kind);
    }
    return (decoder->kinds_apart | decoder->env.options->named_kinds) & KIND_BIT(kind) ? kind : usual;
}

static bool bind_source(struct decoder *decoder, const struct jfr_type *type,
                        const struct profile_source *source, struct binding *binding) {
    if (source->kind == KIND_LIVE && !reads_live_objects(decoder, type)) return false;
    binding->read = read_sample;
    binding->is_followed = !strcmp(type->name, HEAP_OBJECT_EVENT);
    binding->source = *source;
    binding->source.kind = kind_of_source(decoder, source->kind);
    binding->may_be_wall = source->interval == INTERVAL_EVENT && decoder->env.producer != PRODUCER_JDK;
    if (source->interval == INTERVAL_EVENT && !binding->may_be_wall)
        binding->source.interval = INTERVAL_JDK_JAVA;
    // Contrail says what a sampled event stands for, where that is more than the event itself.
    binding->amount =
        decoder->env.producer == PRODUCER_CONTRAIL ? jfr_number_named(type, "estimate") : JFR_NO_FIELD;
    if (binding->amount == JFR_NO_FIELD) binding->amount = jfr_number_named(type, source->amount);
    binding->duration = source->weighing == BY_DURATION && !KINDS[source->kind].periodic
                            ? jfr_number_named(type, "duration")
                            : JFR_NO_FIELD;
    binding->may_be_inflated =
        source->kind == KIND_ALLOC_SAMPLE && decoder->first_samples.corrected_weights.count;
    binding->recorder = decoder->env.producer != PRODUCER_JDK ? 1u << decoder->env.producer
                        : source->kind == KIND_CPU_TIME       ? RECORDER_JDK_CPU_TIME
                        : source->kind == KIND_ALLOC_SAMPLE   ? RECORDER_JDK_THROTTLED
                                                              : 1u << PRODUCER_JDK;
    binding->stands_for = source->weighing == BY_SIZE ? jfr_number_named(type, "samples") : JFR_NO_FIELD;
    binding->at_once = jfr_number_named(type, "atOnce");
    binding->clock =
        decoder->env.producer == PRODUCER_CONTRAIL ? jfr_field_named(type, "clock") : JFR_NO_FIELD;
    binding->scale = strcmp(source->amount, "weight") != 0 ? jfr_number_named(type, "weight") : JFR_NO_FIELD;
    binding->leaf_class = source->leaf_class ? jfr_field_named(type, source->leaf_class) : JFR_NO_FIELD;
    binding->leaf_type =
        strstr(type->name, "OutsideTLAB") ? PROFILE_FRAME_CLASS_OUTSIDE_TLAB : PROFILE_FRAME_CLASS;
    if (source->kind != KIND_NATIVE_MEMORY) binding->address = JFR_NO_FIELD;
    binding->is_mapping = !strcmp(type->name, "contrail.Mapping");
    if (binding->is_mapping) binding->address = jfr_number_named(type, "id");
    if (!(decoder->env.profile->keep & (KEEP_THREADS | KEEP_POOLS | KEEP_CATEGORIES)))
        binding->thread = JFR_NO_FIELD;
    if (binding->may_be_wall) return true;
    decoder->env.facts->present |= KIND_BIT(binding->source.kind);
    bool is_wanted = filter_keeps_kind(decoder->env.options, binding->source.kind);
    decoder->env.facts->java_only |= is_wanted && decoder->env.producer == PRODUCER_JDK;
    return is_wanted;
}

bool bind_events(struct decoder *decoder, const struct jfr_type *type, struct binding *binding) {
    unsigned sampled_thread = jfr_field_named(type, "sampledThread");
    *binding = (struct binding){
        .time = jfr_number_named(type, "startTime"),
        .thread = sampled_thread != JFR_NO_FIELD ? sampled_thread : jfr_field_named(type, "eventThread"),
        .stack = jfr_field_named(type, "stackTrace"),
        .state = jfr_field_named(type, "state"),
        .leaf_class = JFR_NO_FIELD,
        .address = jfr_number_named(type, "address"),
        .context = context_fields_of(type),
        .reason = reason_fields_of(type),
    };
    for (size_t i = 0; i < PROFILE_SOURCE_COUNT; i++)
        if (!strcmp(type->name, PROFILE_SOURCES[i].event))
            return bind_source(decoder, type, &PROFILE_SOURCES[i], binding);
    if (decoder->sink.native_memory && !strcmp(type->name, "profiler.Free")) binding->read = read_free;
    bind_request_events(decoder, type, binding);
    bind_heap_events(decoder, type, binding);
    if (decoder->sink.mapping && !strcmp(type->name, "contrail.MappingState"))
        binding->read = read_mapping_state;
    if (decoder->sink.user_event && !strcmp(type->name, "profiler.UserEvent"))
        binding->read = read_user_event;
    if (decoder->contexts.is_wanted || decoder->env.profile->keep & KEEP_SNAPSHOT) {
        if (type == decoder->contexts.label_string_type) binding->define = read_label_string;
        if (type == decoder->contexts.label_set_type) binding->define = read_label_set;
    }
    return binding->read || binding->define;
}

// Allocations of different sizes can be merged, if every field that tells them apart comes before the size.
struct jfr_repeat_key repeat_key_of(const struct decoder *decoder, const struct binding *binding) {
    const struct context_fields *context = &binding->context;
    bool has_context =
        decoder->contexts.is_wanted && (context->id != JFR_NO_FIELD || context->span_id != JFR_NO_FIELD);
    unsigned last_key = MAX(binding->stack, binding->leaf_class);
    if (binding->thread != JFR_NO_FIELD) last_key = MAX(last_key, binding->thread);
    bool is_summed = binding->source.weighing == BY_SIZE && !has_context && binding->state == JFR_NO_FIELD &&
                     binding->scale == JFR_NO_FIELD && binding->stands_for == JFR_NO_FIELD &&
                     last_key < binding->amount && binding->amount != JFR_NO_FIELD;
    return (struct jfr_repeat_key){last_key, is_summed ? binding->amount : 0,
                                   min_sample_bytes(decoder, binding)};
}

// Spans of time and addresses hardly ever repeat. A wall-clock sample's category and reason can depend on
// its time.
bool is_likely_to_repeat(const struct decoder *decoder, const struct jfr_type *type,
                         const struct binding *binding) {
    if (binding->may_be_inflated || binding->is_followed || decoder->env.options->field_count ||
        (binding->source.kind == KIND_WALL && decoder->env.profile->keep & (KEEP_CATEGORIES | KEEP_REASONS)))
        return false;
    return !decoder->time_matters && binding->read == read_sample && jfr_can_repeat(type) &&
           binding->source.weighing != BY_DURATION && binding->address == JFR_NO_FIELD &&
           decoder->env.chunk->contents[type->index].event_count >= MANY_EVENTS;
}
