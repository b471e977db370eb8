// A chunk is read in two passes: first the events that give samples their meaning, and then the samples.
#include "profile/decode/decoder_state.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "profile/decode/event_walk.h"
#include "profile/decode/memory_events.h"
#include "profile/decode/request_events.h"
#include "profile/decode/sample_walk.h"

#include <stdlib.h>

enum {
    SETTING,
    OLD_SETTINGS,
    JVM,
    CPU_TIME_LOST,
    DROPPED,
    OVERHEAD,
    NATIVE_OBJECT,
    PROCESS_LABEL,
    DATADOG_CONFIG,
    ENDPOINT,
    FIRST_PASS_COUNT
};

static const char *const FIRST_PASS_TYPES[FIRST_PASS_COUNT] = {
    [SETTING] = "jdk.ActiveSetting",
    [OLD_SETTINGS] = "jdk.RecordingSetting",
    [JVM] = "jdk.JVMInformation",
    [CPU_TIME_LOST] = "jdk.CPUTimeSamplesLost",
    [DROPPED] = "contrail.DroppedSamples",
    [OVERHEAD] = "contrail.Overhead",
    [NATIVE_OBJECT] = "contrail.NativeObject",
    [PROCESS_LABEL] = "contrail.ProcessLabel",
    [DATADOG_CONFIG] = "datadog.DatadogProfilerConfig",
    [ENDPOINT] = "datadog.Endpoint",
};

struct first_pass {
    struct decoder *decoder;
    const struct jfr_type *types[FIRST_PASS_COUNT];
};

struct decoder *decoder_create(struct profile *profile, unsigned side, const struct load_options *options,
                               struct sink sink) {
    struct decoder *decoder = malloc(sizeof *decoder);
    if (!decoder) return NULL;
    struct decode_env *env = &decoder->env;
    *decoder = (struct decoder){
        .env = {.profile = profile, .facts = &profile->facts[side], .options = options, .side = side},
        .sink = sink,
        .filter.env = env,
        .settings.env = env,
        .coverage.env = env,
        .first_samples.env = env,
        .stacks = {.env = env, .native.env = env},
        .threads.env = env,
        .contexts = {.env = env, .filter = &decoder->filter},
        .verdicts.env = env,
        .reasons.env = env,
        .blame.parties = {.env = env,
                          .contexts = &decoder->contexts,
                          .threads = &decoder->threads,
                          .needs_contexts = sink.blocked != NULL},
    };
    settings_reset(&decoder->settings);
    profile->side_count = MAX(profile->side_count, side + 1);
    decoder->contexts.is_wanted = profile->keep & KEEP_CONTEXTS || filter_tests_context(&decoder->filter);
    filter_describe(&decoder->filter);
    return decoder;
}

struct all_tables {
    struct tables parts[10];
};

static struct all_tables tables_of(struct decoder *decoder) {
    struct text_cache *text = &decoder->text_cache;
    return (struct all_tables){{
        {.buffers = {&decoder->env.text, &decoder->env.scratch, &decoder->pauses.spans}},
        {.buffers = {&text->frames_by_name, &text->last.text, &text->last.frames, &text->last.ends},
         .interned = &text->names},
        filter_tables(&decoder->filter),
        coverage_tables(&decoder->coverage),
        first_samples_tables(&decoder->first_samples),
        stacks_tables(&decoder->stacks),
        threads_tables(&decoder->threads),
        contexts_tables(&decoder->contexts),
        verdicts_tables(&decoder->verdicts),
        reasons_tables(&decoder->reasons),
    }};
}

void decoder_trim(struct decoder *decoder) {
    stacks_trim(&decoder->stacks);
    contexts_trim(&decoder->contexts);
    struct tables threads = threads_tables(&decoder->threads);
    tables_free(&threads);
    buffer_free(&decoder->coverage.chunks);
}

void decoder_reset(struct decoder *decoder) {
    decoder_trim(decoder);
    blame_free(&decoder->blame);
    struct all_tables all = tables_of(decoder);
    for (size_t i = 0; i < COUNT_OF(all.parts); i++) tables_free(&all.parts[i]);
}

size_t decoder_memory(struct decoder *decoder) {
    struct all_tables all = tables_of(decoder);
    size_t size = sizeof *decoder + blame_memory(&decoder->blame);
    for (size_t i = 0; i < COUNT_OF(all.parts); i++) size += tables_memory(&all.parts[i]);
    return size;
}

void decoder_free(struct decoder *decoder) {
    if (decoder) decoder_reset(decoder);
    free(decoder);
}

void decoder_begin_input(struct decoder *decoder, const char *name) {
    struct decode_env *env = &decoder->env;
    settings_reset(&decoder->settings);
    contexts_begin_input(&decoder->contexts);
    env->input_count++;
    decoder->kinds_apart = 0;
    env->text.size = 0;
    utf8_put_repaired(&env->text, name, strlen(name));
    decoder->input_name = profile_intern_buffer(env->profile, &env->profile->strings, &env->text);
}

static void read_dropped(struct decode_env *env, const struct jfr_record *event) {
    int64_t time = jfr_time(env->chunk, number_named(event, "startTime"));
    if (filter_keeps_time(env->options, time))
        env->facts->dropped += number_named(event, "count") + number_named(event, "lostSamples");
}

static void read_overhead(struct decode_env *env, const struct jfr_record *event) {
    if (!filter_keeps_time(env->options, jfr_time(env->chunk, number_named(event, "startTime")))) return;
    env->facts->overhead.agent_ns += number_named(event, "agentTime");
    env->facts->overhead.process_ns += number_named(event, "processTime");
    env->facts->overhead.wall_readings++;
    double factor = (double)MAX(number_named(event, "wallFactor"), 1);
    env->facts->overhead.wall_factors += factor;
    env->facts->overhead.wall_rates += 1 / factor;
}

static void visit_first(void *data, const struct jfr_type *type, UNUSED const uint8_t *start,
                        struct jfr_cursor fields) {
    const struct first_pass *pass = data;
    struct decoder *decoder = pass->decoder;
    size_t offset = fields.at - decoder->env.chunk->bytes, index = 0;
    struct jfr_record event;
    if (!jfr_decode(decoder->env.chunk, type, &fields, &event)) {
        decoder->env.facts->unreadable++;
        return;
    }
    while (index < FIRST_PASS_COUNT && pass->types[index] != type) index++;
    switch (index) {
    case SETTING: read_setting(&decoder->settings, &event); break;
    case OLD_SETTINGS: read_old_settings(&decoder->settings, &event); break;
    case JVM: read_jvm(&decoder->settings, &event); break;
    case CPU_TIME_LOST:
    case DROPPED: read_dropped(&decoder->env, &event); break;
    case OVERHEAD: read_overhead(&decoder->env, &event); break;
    case NATIVE_OBJECT: read_native_object(&decoder->stacks.native, &event); break;
    case PROCESS_LABEL: read_process_label(&decoder->contexts, &event, offset); break;
    case DATADOG_CONFIG: read_datadog_config(&decoder->settings, &event); break;
    case ENDPOINT: read_endpoint(&decoder->contexts, &event, offset); break;
    }
}

static void run_first_pass(struct decoder *decoder) {
    const struct jfr_chunk *chunk = decoder->env.chunk;
    struct first_pass pass = {.decoder = decoder};
    for (size_t i = 0; i < FIRST_PASS_COUNT; i++)
        pass.types[i] = jfr_type_named(&chunk->metadata, FIRST_PASS_TYPES[i]);
    decoder->env.profile->out_of_memory |=
        !jfr_chunk_visit_types(chunk, pass.types, FIRST_PASS_COUNT, visit_first, &pass);
}

static void note_chunk(struct decode_env *env) {
    const struct jfr_chunk *chunk = env->chunk;
    const struct load_options *options = env->options;
    int64_t end = chunk->start_nanos + chunk->duration;
    env->facts->chunks++;
    if (!jfr_spend(chunk, env->facts->periods.size / sizeof(int64_t[2]))) return; // adding one scans all
    profile_add_period(env->profile, env->side, MAX(chunk->start_nanos, options->from),
                       options->to ? MIN(end, options->to) : end);
    for (size_t i = 0; i < chunk->content_count; i++) {
        if (!chunk->contents[i].event_count) continue;
        if (!jfr_spend(chunk, strlen(chunk->metadata.types[i].name))) return;
        uint32_t name = profile_add_string(env->profile, chunk->metadata.types[i].name);
        struct id_map *counts = &env->facts->event_counts;
        if (name) remember(env, counts, name, id_map_get(counts, name) + chunk->contents[i].event_count);
    }
}

void decoder_add_chunk(struct decoder *decoder, const struct jfr_chunk *chunk) {
    if (!chunk->contents) return;
    struct decode_env *env = &decoder->env;
    env->chunk = chunk;
    if (!chunk->continues) decoder->kinds_apart = 0;
    note_input(decoder);
    settings_begin_chunk(&decoder->settings);
    bool is_new = coverage_begin_chunk(&decoder->coverage);
    uint64_t dropped = env->facts->dropped;
    struct profile_overhead overhead = env->facts->overhead;
    key_cache_begin_chunk(&decoder->threads.threads, chunk->continues);
    stacks_begin_chunk(&decoder->stacks);
    contexts_begin_chunk(&decoder->contexts);
    reasons_begin_chunk(&decoder->reasons);
    if (is_new) note_chunk(env);
    run_first_pass(decoder); // even for a duplicate, since the next chunk may rely on its settings
    if (is_new) {
        decoder->knows_pauses = false;
        correct_first_samples(&decoder->first_samples, decoder->coverage.begins_recording);
        read_pause_events(&decoder->pause_reader, &decoder->coverage);
        int64_t jvm_start = decoder->coverage.process.start_millis;
        env->facts->vitals.start_up_end = jvm_start > 0 && jvm_start < INT64_MAX / NS_PER_MS / 2
                                              ? jvm_start * NS_PER_MS + START_UP_SECONDS * NS_PER_SECOND
                                              : 0;
        read_memory_events(env);
        decoder->sink.begin_chunk(decoder->sink.data, chunk);
        request_events_begin_chunk(decoder);
        if (!env->profile->out_of_memory) read_samples(decoder);
        read_events(decoder, decoder->sink.events);
        read_events(decoder, decoder->sink.vitals);
        read_events(decoder, env->options->event_sink);
        if (!env->profile->out_of_memory) read_blame(decoder);
        decoder->sink.end_chunk(decoder->sink.data, chunk);
        coverage_end_chunk(&decoder->coverage);
    } else {
        env->facts->dropped = dropped;
        env->facts->overhead = overhead;
        env->facts->repeated_chunks++;
    }
    env->chunk = NULL;
}

void decoder_finish(struct decoder *decoder) {
    if (!decoder->env.facts->source_count) note_input(decoder);
}

void decoder_take_preferred(struct decoder *decoder, struct buffer *preferred) {
    coverage_take_preferred(&decoder->coverage, preferred);
}
