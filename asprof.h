// Contrail's C API. It includes all of async-profiler's asprof.h.
//
// Link with libcontrail.so, or dlopen it and look the functions up: each has a pointer type NAME_t.
// No JVM is needed. Any thread may call any function, but not from a signal handler.
#ifndef ASPROF_H
#define ASPROF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ASPROF_API __attribute__((visibility("default")))

// Commands

// NULL for success, or else a message that lives as long as the process.
typedef const char *asprof_error_t;

// Receives the output of a command, in one piece or several.
typedef void (*asprof_writer_t)(const char *buf, size_t size);

// Does nothing: the library needs no preparing.
ASPROF_API void asprof_init(void);
typedef void (*asprof_init_t)(void);

ASPROF_API const char *asprof_error_str(asprof_error_t err);
typedef const char *(*asprof_error_str_t)(asprof_error_t err);

// Runs a command such as "start,event=cpu,file=out.jfr". The writer may be NULL.
ASPROF_API asprof_error_t asprof_execute(const char *command, asprof_writer_t output_callback);
typedef asprof_error_t (*asprof_execute_t)(const char *command, asprof_writer_t output_callback);

typedef struct {
    // CLOCK_MONOTONIC, in nanoseconds, at this thread's last sample; 0 before the first.
    volatile uint64_t sample_counter;
} asprof_thread_local_data;

// Valid until the thread ends. NULL when memory runs out.
ASPROF_API asprof_thread_local_data *asprof_get_thread_local_data(void);
typedef asprof_thread_local_data *(*asprof_get_thread_local_data_t)(void);

// User events

#define ASPROF_MAX_JFR_EVENT_LENGTH 2048

// The key for an event type. The same name gives the same key, for the life of the process.
// -1 if the name is NULL, empty, not UTF-8 or over 1,024 bytes, or if there are 4,096 types already.
ASPROF_API int asprof_create_user_jfr_key(const char *name);
typedef int (*asprof_create_user_jfr_key_t)(const char *name);

// Writes a profiler.UserEvent with the calling thread and its context. Returns:
//   0          the event will be in the file, or nothing is being recorded
//   -EINVAL    the key is unknown, or data is NULL and len is not 0
//   -EMSGSIZE  len is over ASPROF_MAX_JFR_EVENT_LENGTH
//   -EAGAIN    the recorder made no room within a second, for this call or an earlier one
ASPROF_API int asprof_emit_user_jfr(int key, const uint8_t *data, size_t len);
typedef int (*asprof_emit_user_jfr_t)(int key, const uint8_t *data, size_t len);

// The same, with the caller's stack.
ASPROF_API int asprof_emit_user_jfr_with_stack(int key, const uint8_t *data, size_t len);
typedef int (*asprof_emit_user_jfr_with_stack_t)(int key, const uint8_t *data, size_t len);

// async-profiler's spelling of the same. The keys are shared.
typedef int asprof_jfr_event_key;

ASPROF_API asprof_jfr_event_key asprof_register_jfr_event(const char *name);
typedef asprof_jfr_event_key (*asprof_register_jfr_event_t)(const char *name);

ASPROF_API asprof_error_t asprof_emit_jfr_event(asprof_jfr_event_key type, const uint8_t *data, size_t len);
typedef asprof_error_t (*asprof_emit_jfr_event_t)(asprof_jfr_event_key type, const uint8_t *data, size_t len);

// Contexts and spans. They work before a recording starts, and outlive it.

#define ASPROF_MAX_LABELS 64
#define ASPROF_MAX_LABEL_LENGTH 2048

// The strings are copied. Bytes that are not UTF-8 are recorded as U+FFFD.
typedef struct {
    const char *key;
    const char *value;
} asprof_label;

// An id in [2^40, 2^41) for a set of labels. Equal sets share an id. Match each call with one release.
// Errors:
//   -EINVAL  a string is NULL, a key is empty, or a key comes twice
//   -E2BIG   over ASPROF_MAX_LABELS labels, or a string over ASPROF_MAX_LABEL_LENGTH bytes
//   -ENOMEM  memory ran out
ASPROF_API int64_t asprof_create_context(const asprof_label *labels, size_t count);
typedef int64_t (*asprof_create_context_t)(const asprof_label *labels, size_t count);

// Lets go of a created or defined context. Events that carry it keep their labels, and so does a thread that
// still has it set. An unknown id is ignored.
ASPROF_API void asprof_release_context(int64_t id);
typedef void (*asprof_release_context_t)(int64_t id);

// Gives labels to an id that the caller chose, in place of any that it had. Returns 0, an error of
// asprof_create_context, or -ERANGE if the id is 0 or in [2^40, 2^41).
ASPROF_API int asprof_define_context(int64_t id, const asprof_label *labels, size_t count);
typedef int (*asprof_define_context_t)(int64_t id, const asprof_label *labels, size_t count);

// Tags this thread's events from now on, and returns the id before. 0 means none. An id needs no labels.
ASPROF_API int64_t asprof_set_context_id(int64_t id);
typedef int64_t (*asprof_set_context_id_t)(int64_t id);

// The id of a span name, for the life of the process. 0 if the name is NULL, empty or over
// ASPROF_MAX_LABEL_LENGTH bytes, or if there are 65,535 names already.
ASPROF_API int64_t asprof_intern_span_name(const char *name);
typedef int64_t (*asprof_intern_span_name_t)(const char *name);

// Tags this thread's events with a trace span from now on. All zeros means none.
ASPROF_API void asprof_set_span(uint64_t trace_hi, uint64_t trace_lo, uint64_t span_id, int64_t name);
typedef void (*asprof_set_span_t)(uint64_t trace_hi, uint64_t trace_lo, uint64_t span_id, int64_t name);

#ifdef __cplusplus
}
#endif

#endif
