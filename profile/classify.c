#include "profile/rules.h"

#include "base/wildcard.h"

struct built_in {
    const char *pattern;
    enum category category;
};

// In each table the first match counts.

// Java methods that say what the frames under them are doing.
static const struct built_in JAVA_ACTIVITIES[] = {
    {"java.lang.ClassLoader.loadClass", CATEGORY_CLASS_LOAD},
    {"java.lang.ClassLoader.defineClass", CATEGORY_CLASS_LOAD},
    {"jdk.internal.loader.BuiltinClassLoader.loadClass*", CATEGORY_CLASS_LOAD},
    {"*Loader.loadClass", CATEGORY_CLASS_LOAD},
    {"java.lang.invoke.LambdaMetafactory.*etafactory", CATEGORY_LAMBDA_INIT},
    {"java.lang.invoke.InnerClassLambdaMetafactory.*", CATEGORY_LAMBDA_INIT},
};

// The same for HotSpot's functions.
static const struct built_in VM_ACTIVITIES[] = {
    {"Verifier::*", CATEGORY_CLASS_VERIFY},
    {"InstanceKlass::initialize*", CATEGORY_CLASS_INIT},
    {"LinkResolver::*", CATEGORY_CLASS_RESOLVE},
    {"InterpreterRuntime::resolve*", CATEGORY_CLASS_RESOLVE},
    {"SystemDictionary::resolve*", CATEGORY_CLASS_RESOLVE},
    {"CompileBroker::compiler_thread_loop", CATEGORY_JIT},
    {"CompileBroker::invoke_compiler_on_method", CATEGORY_JIT},
    {"ConcurrentGCThread::run", CATEGORY_GC},
    {"GCTaskThread::run", CATEGORY_GC},
    {"VM_G1*", CATEGORY_GC},
    {"VM_Z*Operation::*", CATEGORY_GC},
    {"VM_X*Operation::*", CATEGORY_GC},
    {"VM_Shenandoah*", CATEGORY_GC},
    {"VM_CMS_*", CATEGORY_GC},
    {"VM_CGC_*", CATEGORY_GC},
    {"VM_GC_Operation::*", CATEGORY_GC},
    {"VM_GenCollect*", CATEGORY_GC},
    {"VM_Serial*Collect*", CATEGORY_GC},
    {"VM_Parallel*", CATEGORY_GC},
    {"VM_CollectFor*", CATEGORY_GC},
    {"G1*Task::work", CATEGORY_GC},
};

// HotSpot's threads. Linux keeps only the first 15 bytes of a name.
static const struct built_in THREAD_ACTIVITIES[] = {
    {"C1 CompilerThre*", CATEGORY_JIT}, {"C2 CompilerThre*", CATEGORY_JIT}, {"JVMCI*Compiler*", CATEGORY_JIT},
    {"JVMCI-native Co*", CATEGORY_JIT}, {"GC Thread#*", CATEGORY_GC},       {"GC task thread#*", CATEGORY_GC},
    {"Gang worker#*", CATEGORY_GC},     {"ParGC Thread*", CATEGORY_GC},     {"G1 *", CATEGORY_GC},
    {"CMS *Thread*", CATEGORY_GC},      {"Concurrent Mark*", CATEGORY_GC},  {"ZWorker*", CATEGORY_GC},
    {"ZDriver*", CATEGORY_GC},          {"ZDirector", CATEGORY_GC},         {"XWorker*", CATEGORY_GC},
    {"XDriver", CATEGORY_GC},           {"Shenandoah *", CATEGORY_GC},
};

// Generated code that is no Java method. CATEGORY_NONE counts as the code that calls it.
static const struct built_in STUBS[] = {
    {"vtable stub", CATEGORY_VTABLE_STUBS},   {"itable stub", CATEGORY_VTABLE_STUBS},
    {"vtable chunks", CATEGORY_VTABLE_STUBS}, {"I2C*C2I adapters*", CATEGORY_ADAPTER},
    {"Interpreter", CATEGORY_INTERPRETER},    {"[GC_active]", CATEGORY_VM},
    {"*_arraycopy*", CATEGORY_NONE},          {"[*]", CATEGORY_NONE},
};

static const enum category RUNNING_BY_TYPE[FRAME_TYPES] = {
    [FRAME_INTERPRETED] = CATEGORY_INTERPRETER,
    [FRAME_C1] = CATEGORY_C1,
    [FRAME_C2] = CATEGORY_C2,
    [FRAME_INLINED] = CATEGORY_COMPILED,
    [FRAME_COMPILED] = CATEGORY_COMPILED,
    [FRAME_AOT] = CATEGORY_AOT,
    [FRAME_JAVA_NATIVE] = CATEGORY_NATIVE,
    [FRAME_JAVA] = CATEGORY_COMPILED,
};

static const struct built_in *find(const struct built_in *table, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (wildcard_matches(table[i].pattern, name)) return &table[i];
    return NULL;
}

static enum category look_up(const struct built_in *table, size_t count, const char *name) {
    const struct built_in *rule = find(table, count, name);
    return rule ? rule->category : CATEGORY_NONE;
}

static struct role role_by_user(const struct rules *rules, bool of_thread, const char *name) {
    struct role role = {0};
    for (size_t i = 0; rules && i < rules->list.size / sizeof(struct rule); i++) {
        const struct rule *rule = (const struct rule *)rules->list.data + i;
        if (rule->on_thread != of_thread || !wildcard_matches(rule->pattern, name)) continue;
        if (!role.doing) role.doing = rule->category;
        if (!role.pool) role.pool = rule->pool;
    }
    return role;
}

static enum category how_native_runs(const char *name, const char *library, enum frame_type type) {
    if (!strncmp(library, "libjvm.", strlen("libjvm."))) return CATEGORY_VM;
    if (*library) return CATEGORY_NATIVE;
    const struct built_in *stub = find(STUBS, COUNT_OF(STUBS), name);
    if (stub) return stub->category;
    return type == FRAME_CPP ? CATEGORY_VM : CATEGORY_NATIVE;
}

struct role role_of_frame(const struct rules *rules, const char *name, const char *library,
                          enum frame_type type) {
    if (frame_is_class(type)) return (struct role){0};
    struct role role = role_by_user(rules, false, name);
    if (frame_is_java(type)) {
        if (!role.doing) role.doing = look_up(JAVA_ACTIVITIES, COUNT_OF(JAVA_ACTIVITIES), name);
        role.running = RUNNING_BY_TYPE[type];
        role.is_java = true;
        role.is_inlined = type == FRAME_INLINED;
        role.hides_callers = wildcard_matches("*.<clinit>", name);
    } else if (type != FRAME_KERNEL) {
        if (!role.doing) role.doing = look_up(VM_ACTIVITIES, COUNT_OF(VM_ACTIVITIES), name);
        role.running = how_native_runs(name, library, type);
    }
    return role;
}

struct role role_of_thread(const struct rules *rules, const char *name) {
    struct role role = role_by_user(rules, true, name);
    if (!role.doing) role.doing = look_up(THREAD_ACTIVITIES, COUNT_OF(THREAD_ACTIVITIES), name);
    return role;
}

static void note_how_it_runs(struct verdict *verdict, struct role frame) {
    if (verdict->tier_pending) {
        verdict->tier_pending = frame.is_inlined;
        if (frame.running == CATEGORY_C1 || frame.running == CATEGORY_C2 || frame.running == CATEGORY_AOT)
            verdict->running = frame.running;
    } else if (!verdict->running) {
        verdict->running = frame.running;
        verdict->tier_pending = frame.is_inlined;
    } else if (verdict->running == CATEGORY_NATIVE && frame.running == CATEGORY_VM && !verdict->seen_java) {
        verdict->running = CATEGORY_VM; // such as libc, working for the VM
    }
    verdict->seen_java |= frame.is_java;
}

void verdict_add(struct verdict *verdict, struct role frame) {
    note_how_it_runs(verdict, frame);
    if (!verdict->pool) verdict->pool = frame.pool;
    // A static initialiser is the program's own code, whatever the VM was doing when it ran it.
    if (!verdict->doing && (!verdict->callers_hidden || frame.doing >= BUILT_IN_CATEGORIES))
        verdict->doing = frame.doing;
    verdict->callers_hidden |= frame.hides_callers;
}

unsigned verdict_category(struct verdict verdict, unsigned thread_doing) {
    if (verdict.doing) return verdict.doing;
    if (thread_doing) return thread_doing;
    return verdict.running ? verdict.running : CATEGORY_NATIVE;
}
