#include "session.h"

#include "attach.h"
#include "base/file.h"
#include "library.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char LOG[] = "log", METRICS[] = "metrics";

int session_open(struct session *session, const struct target *target, const char *library,
                 struct error *error) {
    *session = (struct session){.target = target, .library = library};
    return scratch_create(&session->scratch, target, SCRATCH_FOR_DATA, error) ? EXIT_FAILURE : 0;
}

static void show_log(struct session *session) {
    int fd = scratch_open(&session->scratch, LOG);
    if (fd < 0) return;
    copy_content(fd, STDERR_FILENO);
    close(fd);
    scratch_delete(&session->scratch, LOG);
}

void session_close(struct session *session) {
    scratch_remove(&session->scratch);
}

static int explain_refusal(const struct target *target, const char *library, const char *reply,
                           struct error *error) {
    const char *reason = reply + strcspn(reply, "\n");
    reason += strspn(reason, "\n");
    if (strstr(reason, "EnableDynamicAgentLoading"))
        fail(error, EPERM,
             "JVM %d does not allow agents to be loaded while it runs. Start it with "
             "-XX:+EnableDynamicAgentLoading, or with the profiler: "
             "-agentpath:/path/to/libcontrail.so=start,file=out.jfr",
             target->pid);
    else if (strstr(reason, "live phase"))
        fail(error, ESRCH, "JVM %d is exiting, or has not finished starting. If it stays, try again.",
             target->pid);
    else
        fail(error, ENOEXEC,
             "JVM %d could not load %s.\n%sThe JVM must be able to read it, on a mount without noexec, and "
             "it must be built for the JVM's processor and C library.",
             target->pid, library, reason);
    return EXIT_NOT_LOADED;
}

static int load(struct session *session, const char *library, const char *command, struct error *error) {
    // "true" hands the name to dlopen as it is; "false" makes libNAME.so of it.
    const char *as_is = strchr(library, '/') || strstr(library, ".so") ? "true" : "false";
    struct buffer reply = {0};
    int code = EXIT_FAILURE;
    int result = attach_send(session->target, &(struct attach_command){"load", {library, as_is, command}},
                             &reply, error);
    session->target_ended = result == -ESRCH;
    if (!result && !attach_load_code(buffer_text(&reply), &code))
        code = explain_refusal(session->target, library, buffer_text(&reply), error);
    else if (!result)
        *error->text = '\0';
    buffer_free(&reply);
    return code < 0 || code > EXIT_NOT_LOADED ? EXIT_FAILURE : code;
}

static int load_first_time(struct session *session, const char *command, struct error *error) {
    struct library library = {0};
    int code = library_provide(&library, session->target, error)
                   ? EXIT_NOT_LOADED
                   : load(session, library.path, command, error);
    scratch_remove(&library.copy);
    return code;
}

// A JVM that has Contrail already, from whatever file, must not get a second profiler beside it.
static int send_command(struct session *session, const char *command, struct error *error) {
    attach_lock(session->target);
    int code = load(session, session->library ? session->library : LIBRARY_SONAME, command, error);
    if (code == EXIT_NOT_LOADED && !session->library) code = load_first_time(session, command, error);
    attach_unlock(session->target);
    return code;
}

int session_execute(struct session *session, const char *verb, const struct handover *handover,
                    const char *options, struct error *error) {
    struct buffer command = {0};
    buffer_put_text(&command, verb);
    handover_put_option(handover, &session->scratch, &command);
    buffer_printf(&command, "%s,log=%s/%s", options, session->scratch.path, LOG);
    int code = command.failed ? !!fail(error, ENOMEM, "Out of memory")
                              : send_command(session, buffer_text(&command), error);
    buffer_free(&command);
    show_log(session);
    return code;
}

void session_read_metrics(struct session *session, struct buffer *metrics) {
    struct buffer command = {0};
    struct error ignored;
    buffer_printf(&command, "metrics,file=%s/%s", session->scratch.path, METRICS);
    int fd = send_command(session, buffer_text(&command), &ignored)
                 ? -1
                 : scratch_open(&session->scratch, METRICS);
    if (fd >= 0) file_load(path_of_fd(fd).text, metrics);
    close_if_open(fd);
    buffer_free(&command);
}
