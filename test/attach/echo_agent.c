// An agent that prints its options on the JVM's standard output.
#include <jvmti.h>
#include <stdio.h>

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved) {
    (void)vm;
    (void)reserved;
    puts(options);
    fflush(stdout);
    return 0;
}
