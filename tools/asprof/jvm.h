// What can be learnt of a JVM from outside, without disturbing it.
#pragma once

#include "target.h"

struct jvm {
    bool has_libjvm;
    bool has_launcher; // started by the java command, not embedded in another program
    bool is_openj9;
    bool is_jdk8;
    bool uses_musl;
    struct buffer perfdata; // empty under -XX:-UsePerfData or -XX:+PerfDisableSharedMem
};

void jvm_inspect(const struct target *target, struct jvm *jvm);
void jvm_free(struct jvm *jvm);

// 0 if SIGQUIT would start the attach listener and do nothing else. -EAGAIN if that may yet become so.
int jvm_check_ready(const struct target *target, struct error *error);
