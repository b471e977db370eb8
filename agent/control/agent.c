// Runs commands, one at a time, and ends the recording at a timeout or at exit.
//
// The order of the agent's locks. A thread that holds one takes only those on later lines:
//  1. The commands' mutex, in this file. Its holder may wait for the recorder thread and for the JVM.
//  2. The locks around JNI and JVMTI calls: the search of live_paths, java_threads' references,
//     virtual_parks, virtual_tags, and the Java API's list of recordings. Also `activity` in cpu.c.
//  3. The registry of threads, which the recorder thread takes too.
//  4. One thread's wall_mutex.
//  5. The tables of single sources: live objects, throttling, and the CPU samples carried between threads.
//  6. The contexts, then the lists of span names and of user event types.
//  7. Locks under which no other is taken: the log, deferred frees, stubs, fdtransfer and the gap.
//
// The dynamic loader's lock is outside this order, since a library's constructor may run a command while it
// holds that. So a start reads the libraries before it takes the commands' mutex, and the recorder thread
// never calls the loader. Signal handlers take none of these locks.
#include "agent/control/agent.h"

#include "agent/capture/capture_control.h"
#include "agent/capture/contexts.h"
#include "agent/capture/request_table.h"
#include "agent/control/jfr_sync.h"
#include "agent/control/status.h"
#include "agent/jvm/jvm.h"
#include "agent/recorder/command_output.h"
#include "agent/recorder/output_file.h"
#include "agent/recorder/recorder.h"
#include "agent/recorder/spooler.h"
#include "agent/sources/cpu.h"
#include "agent/sources/live_paths.h"
#include "agent/support/agent_fd.h"
#include "agent/support/uncancelled.h"

#include <errno.h>
#include <inttypes.h>

enum { MAX_WAIT_AT_EXIT_SECONDS = 10 };

enum origin { FROM_A_CALLER, WITH_NO_CALLER, AT_STARTUP };

static const char STARTED[] = "Profiling started\n";

static struct {
    pthread_mutex_t mutex;
    struct session session;
    bool jvm_is_starting, is_exiting, is_forked_child;
    void (*state_watcher)(bool recording);
} agent = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bool is_running(void) {
    return agent.session.state == SESSION_RUNNING;
}

static void announce_state(void) {
    if (agent.state_watcher) agent.state_watcher(is_running());
}

static int stop(struct error *error) {
    int result = session_stop(&agent.session, error);
    announce_state();
    return result;
}

// For a timeout and for the exit, where errors have no caller and go to the log.
static void stop_by_itself(void) {
    agent_fds_begin_use();
    struct error error;
    if (stop(&error) != 0) log_message(LOG_ERROR, "%s", error.text);
    if (command_output_final_report(&error) != 0) log_message(LOG_ERROR, "%s", error.text);
    agent_fds_end_use();
}

static int64_t stop_if_due(int64_t now) {
    pthread_mutex_lock(&agent.mutex);
    if (is_running() && now >= agent.session.deadline) stop_by_itself();
    int64_t deadline = is_running() ? jfr_sync_maintain(now) : INT64_MAX;
    if (is_running()) deadline = MIN(deadline, agent.session.deadline);
    pthread_mutex_unlock(&agent.mutex);
    return deadline;
}

// The file is always valid, so the exit goes ahead if a command or the disk blocks for too long.
static void stop_at_exit(void) {
    struct timespec timeout =
        timespec_of(clock_ns(CLOCK_REALTIME) + MAX_WAIT_AT_EXIT_SECONDS * NS_PER_SECOND);
    if (agent.is_forked_child || pthread_mutex_timedlock(&agent.mutex, &timeout) != 0) return;
    int cancel_state = uncancelled_begin();
    bool has_tried = agent.is_exiting;
    agent.is_exiting = true;
    jvm_stop_calling();
    agent.state_watcher = NULL; // the JVM may no longer accept calls
    if (is_running() && !has_tried) {
        if (recorder_flush_for_exit(MAX_WAIT_AT_EXIT_SECONDS * NS_PER_SECOND))
            stop_by_itself();
        else
            log_message(LOG_ERROR,
                        "The recording lacks its end, since its disk has not answered for %d seconds",
                        MAX_WAIT_AT_EXIT_SECONDS);
    }
    pthread_mutex_unlock(&agent.mutex);
    uncancelled_end(cancel_state);
}

static int launch(struct error *error) {
    static const struct session_callbacks callbacks = {stop_if_due, stop_at_exit};
    int result = session_launch(&agent.session, &callbacks, error);
    announce_state();
    return result;
}

static enum command_status status_of(int result) {
    if (!result) return COMMAND_DONE;
    return result == -FILE_REFUSED || result == -FILE_IN_USE ? COMMAND_BAD_FILE : COMMAND_FAILED;
}

static enum command_status refuse_second_start(const struct options *options, struct reply *reply) {
    // A child JVM is often given its parent's flags, and inherits JAVA_TOOL_OPTIONS too.
    if (options->is_at_startup) {
        log_message(LOG_WARN,
                    "Profiler already started, so a second start among the JVM's options is ignored");
        return COMMAND_DONE;
    }
    fail(&reply->error, EBUSY,
         "Profiler already started. Use dump to see its profile so far, or stop it first");
    return COMMAND_FAILED;
}

static enum command_status start(struct options *options, struct reply *reply) {
    if (agent.is_exiting) return status_of(fail(&reply->error, EBUSY, "The process is exiting"));
    if (is_running() || agent.session.state == SESSION_PREPARED) return refuse_second_start(options, reply);
    int result = session_prepare(&agent.session, options, &reply->error);
    if (result) return result == -EINVAL ? COMMAND_BAD_OPTIONS : COMMAND_BAD_FILE;
    // A child's standard output may be what its parent has started it for.
    if (recorder_writes_sibling() && !agent.session.options->log) log_command_to_stderr();
    if (agent.jvm_is_starting) {
        cpu_warm_up(agent.session.options);
        return COMMAND_DONE;
    }
    if ((result = launch(&reply->error))) return status_of(result);
    if (!options->quiet) buffer_put_text(&reply->output, STARTED);
    return COMMAND_DONE;
}

static int dump(struct options *options, struct reply *reply) {
    if (agent.session.state < SESSION_RUNNING) return fail(&reply->error, EINVAL, "Profiler has not started");
    // A bare `dump` writes what the start asked for.
    const struct options *request = options->format ? options : agent.session.options;
    if (request->format == OUTPUT_JFR) live_paths_before_dump();
    if (request->format == OUTPUT_JFR) jfr_sync_collect();
    if (request->format) return command_output_dump(request, reply);
    return fail(&reply->error, EINVAL,
                "No output format selected. Add one, such as collapsed or file=NAME.jfr");
}

static int acknowledge_stop(struct reply *reply) {
    struct buffer path = {0};
    int result = 0;
    if (!agent.session.options->file)
        buffer_printf(&reply->output,
                      "Profiling stopped after %" PRId64 " seconds. No dump options specified\n",
                      status_seconds(&agent.session));
    else if (command_output_put_path(&path))
        buffer_printf(&reply->output, "Wrote %s\n", buffer_text(&path));
    else
        result = fail(&reply->error, EIO, "Profiling stopped, but nothing could be written to %s",
                      agent.session.options->file);
    buffer_free(&path);
    return result;
}

static int stop_and_dump(struct options *options, struct reply *reply) {
    bool was_running = is_running();
    if (!was_running && (!options->format || agent.session.state != SESSION_STOPPED))
        return fail(&reply->error, EINVAL, "Profiler is not active");
    const struct options *started = agent.session.options;
    bool start_has_own_file = started->file && !(options->file && strcmp(options->file, started->file) == 0);
    int result = was_running ? stop(&reply->error) : 0;
    if (was_running && start_has_own_file && !result) result = command_output_final_report(&reply->error);
    if (options->format) {
        // Go on after a failure, since the dump may be the only way to save the recording.
        if (result) log_message(LOG_ERROR, "%s", reply->error.text);
        result = command_output_dump(options, reply);
        // A request that only reshapes the report has been given the start's own file.
        if (!options->file || options->file != started->file) return result;
    }
    if (!result) result = acknowledge_stop(reply);
    return result;
}

static int answer(const struct options *options, struct reply *reply) {
    struct buffer text = {0};
    status_describe(&agent.session, options->action, options->file ? &text : &reply->output);
    int result = options->file ? command_output_text(options, &text, reply) : 0;
    buffer_free(&text);
    return result;
}

static enum command_status run(struct options *options, struct reply *reply) {
    switch (options->action) {
    case ACTION_NONE: return COMMAND_DONE;
    case ACTION_START:
    case ACTION_RESUME: return start(options, reply);
    case ACTION_STOP: return status_of(stop_and_dump(options, reply));
    case ACTION_DUMP: return status_of(dump(options, reply));
    default: return status_of(answer(options, reply));
    }
}

static void log_warnings(struct buffer *warnings) {
    for (const char *line = buffer_text(warnings), *end; (end = strchr(line, '\n')); line = end + 1)
        log_message(LOG_WARN, "%.*s", (int)(end - line), line);
}

static void lock_for_fork(void) {
    contexts_lock();
    pthread_mutex_lock(&span_names.mutex);
    pthread_mutex_lock(&user_event_types.mutex);
}

static void unlock_after_fork(void) {
    pthread_mutex_unlock(&user_event_types.mutex);
    pthread_mutex_unlock(&span_names.mutex);
    contexts_unlock();
}

// A child has the parent's memory and none of its threads. Its calls go on working, but it can record only if
// the parent never has.
static void become_forked_child(void) {
    unlock_after_fork();
    contexts_follow_fork();
    agent.is_forked_child = agent.session.state != SESSION_NEVER || !threads_follow_fork();
    if (!agent.is_forked_child) return;
    capture_close_without_waiting();
    STORE_RELAXED(requests_epoch, 0); // a thread of the parent may have held the lock of their names
    contexts_set_sweeper(NULL);
    spooler_abandon();
    threads_abandon();
}

__attribute__((constructor(101))) static void watch_for_forks(void) {
    pthread_atfork(lock_for_fork, unlock_after_fork, become_forked_child);
}

static enum command_status execute(const char *command, struct reply *reply, enum origin origin) {
    if (agent.is_forked_child) {
        fail(&reply->error, ENOTSUP,
             "A forked child of a profiled process cannot be profiled until it calls exec");
        return COMMAND_FAILED;
    }
    int cancel_state = uncancelled_begin();
    struct options options;
    struct error log_error;
    bool is_valid = options_parse(&options, command, &reply->error) == 0;
    options.is_at_startup = origin == AT_STARTUP;
    bool has_no_caller = origin != FROM_A_CALLER;
    bool starts = options.action == ACTION_START || options.action == ACTION_RESUME;
    if (is_valid && starts) session_install_hooks(&options);
    bool follows_start = options.action == ACTION_STOP || options.action == ACTION_DUMP;

    pthread_mutex_lock(&agent.mutex);
    if (log_begin_command(options.log, options.log_level, follows_start, &log_error) != 0 && is_valid) {
        reply->error = log_error;
        is_valid = false;
    }
    if (is_valid && agent.session.options) options_follow_start(&options, agent.session.options);
    log_warnings(&options.warnings);
    bool was_idle = !is_running() && agent.session.state != SESSION_PREPARED;
    agent_fds_begin_use();
    enum command_status status = is_valid ? run(&options, reply) : COMMAND_BAD_OPTIONS;
    agent_fds_end_use();
    if (status != COMMAND_DONE && (has_no_caller || log_command_has_file()))
        log_message(LOG_ERROR, "%s", reply->error.text);
    if (has_no_caller) log_reply(reply->output.data, reply->output.size);
    log_end_command(starts && was_idle && status == COMMAND_DONE);
    pthread_mutex_unlock(&agent.mutex);
    options_free(&options);
    uncancelled_end(cancel_state);
    return status;
}

enum command_status agent_execute(const char *command, struct reply *reply) {
    return execute(command, reply, FROM_A_CALLER);
}

static enum command_status execute_to_log(const char *command, enum origin origin) {
    struct reply reply = {0};
    enum command_status status = execute(command, &reply, origin);
    buffer_free(&reply.output);
    return status;
}

enum command_status agent_execute_to_log(const char *command) {
    return execute_to_log(command, WITH_NO_CALLER);
}

enum command_status agent_execute_at_startup(const char *command) {
    return execute_to_log(command, AT_STARTUP);
}

static void on_vm_init(void) {
    if (agent.session.state == SESSION_PREPARED) session_install_hooks(NULL);
    pthread_mutex_lock(&agent.mutex);
    agent.jvm_is_starting = false;
    struct error error;
    if (agent.session.state == SESSION_PREPARED) {
        if (launch(&error) != 0)
            log_message(LOG_ERROR, "%s", error.text);
        else if (!agent.session.options->quiet)
            log_reply(STARTED, sizeof STARTED - 1);
    }
    pthread_mutex_unlock(&agent.mutex);
}

void agent_adopt_starting_vm(JavaVM *vm) {
    agent.jvm_is_starting = true;
    jvm_load_early(vm, on_vm_init);
}

void agent_adopt_vm(JavaVM *vm) {
    jvm_adopt(vm);
}

void agent_meet_jvm(void) {
    if (jvm_facts()) return;
    pthread_mutex_lock(&agent.mutex);
    if (!agent.is_exiting) jvm_activate(&(struct java_walker){0}, stop_at_exit);
    pthread_mutex_unlock(&agent.mutex);
}

uint64_t agent_sample_count(void) {
    return capture_counts().samples;
}

void agent_watch_state(void (*on_change)(bool recording)) {
    pthread_mutex_lock(&agent.mutex);
    agent.state_watcher = on_change;
    announce_state();
    pthread_mutex_unlock(&agent.mutex);
}
