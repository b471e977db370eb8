// The native methods of Mischief.java.
#include "asprof.h"

#include <dlfcn.h>
#include <jvmti.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#define NATIVE(type, name, ...)                                                                              \
    JNIEXPORT type JNICALL Java_Mischief_##name(__attribute__((unused)) JNIEnv *jni,                         \
                                                __attribute__((unused)) jclass mischief, ##__VA_ARGS__)

NATIVE(void, redefine, jclass type, jbyteArray bytes) {
    static jvmtiEnv *jvmti;
    if (!jvmti) {
        JavaVM *vm;
        (*jni)->GetJavaVM(jni, &vm);
        (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0);
        (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_redefine_classes = 1});
    }
    jbyte *content = (*jni)->GetByteArrayElements(jni, bytes, NULL);
    jvmtiClassDefinition definition = {type, (*jni)->GetArrayLength(jni, bytes), (unsigned char *)content};
    if ((*jvmti)->RedefineClasses(jvmti, 1, &definition)) (*jni)->FatalError(jni, "RedefineClasses failed");
    (*jni)->ReleaseByteArrayElements(jni, bytes, content, JNI_ABORT);
}

NATIVE(void, runPlugin, jstring path, jint microseconds) {
    const char *text = (*jni)->GetStringUTFChars(jni, path, NULL);
    void *plugin = dlopen(text, RTLD_NOW);
    (*jni)->ReleaseStringUTFChars(jni, path, text);
    if (!plugin) {
        (*jni)->FatalError(jni, dlerror());
        return;
    }
    ((void (*)(int))dlsym(plugin, "plugin_run"))(microseconds);
    dlclose(plugin);
}

NATIVE(jint, fork, jint code) {
    pid_t child = fork();
    if (child == 0) {
        asprof_release_context(asprof_create_context(&(asprof_label){"process", "child"}, 1));
        asprof_emit_user_jfr(asprof_create_user_jfr_key("child"), NULL, 0);
        _exit(code);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

NATIVE(jlong, mallocBytes) {
    struct mallinfo2 heap = mallinfo2();
    return (jlong)(heap.uordblks + heap.hblkhd);
}
