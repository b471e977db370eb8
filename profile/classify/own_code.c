#include "profile/classify/own_code.h"

#include "base/wildcard.h"
#include "profile/model/names.h"

#include <errno.h>
#include <stdio.h>

// A higher rank names a stack better.
enum rank {
    RANK_NOT_KNOWN_YET,
    RANK_NONE, // the kernel, generated code, and frames that are not code
    RANK_SYSTEM,
    RANK_JDK,
    RANK_LIBRARY,
    RANK_NATIVE,
    RANK_UNLISTED,
    RANK_OWN,
};

// clang-format off
static const char LIBRARY_PACKAGES[] =
    "akka,ch.qos.logback,clojure,com.amazonaws,com.azure,com.codahale,com.datadoghq,com.datastax,"
    "com.esotericsoftware,com.fasterxml,com.github.benmanes,com.google,com.hazelcast,com.ibm.db2,com.lmax,"
    "com.microsoft.sqlserver,com.mongodb,com.mysql,com.netflix,com.newrelic,com.oracle,com.rabbitmq,com.squareup,"
    "com.zaxxer,contrail,datadog,feign,graphql,groovy,io.agroal,io.dropwizard,io.github.resilience4j,io.grpc,"
    "io.helidon,io.ktor,io.lettuce,io.micrometer,io.micronaut,io.netty,io.opentelemetry,io.prometheus,io.pyroscope,"
    "io.quarkus,io.r2dbc,io.reactivex,io.smallrye,io.undertow,io.vertx,jakarta,junit,kotlin,kotlinx,net.bytebuddy,"
    "okhttp3,okio,one.profiler,oracle,org.apache,org.aspectj,org.bouncycastle,org.codehaus,org.eclipse,org.ehcache,"
    "org.elasticsearch,org.flywaydb,org.glassfish,org.graalvm,org.gradle,org.h2,org.hibernate,org.hsqldb,"
    "org.jboss,org.jetbrains,org.jooq,org.junit,org.mariadb,org.mockito,org.mybatis,org.openjdk,org.postgresql,"
    "org.quartz,org.redisson,org.slf4j,org.springframework,org.sqlite,org.testng,org.thymeleaf,org.xnio,org.yaml,"
    "play,reactor,redis.clients,retrofit2,scala,software.amazon,tools.jackson,weblogic";

static const char SYSTEM_LIBRARIES[] =
    "ld,libc,libc++,libcontrail,libdl,libgcc_s,libjava,libjimage,libjli,libjvm,libm,libnet,libnio,libnss_dns,"
    "libpthread,libresolv,librt,libstdc++,libz,libzip,linux-vdso,[vdso]";

// Classes that are made at run time, and the standard library's templates, which land in the user's binary.
static const char *const GENERATED_CLASSES[] = {"*$$Lambda*", "*CGLIB$$*", "*$Proxy*", "*$HibernateProxy*",
                                                "*ByGuice$$*", "*_jmhTest"};
static const char *const STANDARD_FUNCTIONS[] = {"std::*", "__gthread*", "__gnu_cxx::*", "core::*", "_start"};
// clang-format on

static bool matches_any(const char *const *patterns, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (wildcard_matches(patterns[i], name)) return true;
    return false;
}

// Whether an item of the list is the name, or its leading parts: "com.acme" for "com/acme/Cart", and "libc"
// for "libc.so.6". An item may end in ".*".
static bool is_listed(const char *list, const char *name) {
    for (const char *item = list; *(item += strspn(item, ", ")); item += strcspn(item, ", ")) {
        size_t size = strcspn(item, ", "), same = 0;
        while (size && strchr("./*", item[size - 1])) size--;
        while (same < size && name[same] &&
               (item[same] == name[same] || (strchr("./", item[same]) && strchr("./", name[same]))))
            same++;
        if (size && same == size && strchr("./$-", name[size])) return true;
    }
    return false;
}

// "com.acme" for "com.acme.shop.Main", and "shop" for "shop.Main". Nothing for a jar or a source file.
static void put_main_package(struct buffer *out, const char *program) {
    size_t size = strcspn(program, " ");
    buffer_put(out, program, size);
    const char *name = buffer_text(out), *module_end = strchr(name, '/'), *first = strchr(name, '.');
    bool is_file = matches_any((const char *[]){"*.jar", "*.war", "*.java"}, 3, name);
    if (module_end || is_file || !first || is_jdk_class(name) || is_listed(LIBRARY_PACKAGES, name)) {
        out->size = 0;
        return;
    }
    const char *second = strchr(first + 1, '.');
    // Everyone's code is under these hosts.
    if (second && is_listed("com.github,io.github,co.uk,com.au,uk.co,au.com,br.com,jp.co", name))
        second = strchr(second + 1, '.') ? strchr(second + 1, '.') : second;
    bool is_domain = first - name <= 3;
    out->size = (second && is_domain ? second : first) - name;
}

void own_code_open(struct own_code *own, const struct profile *profile, const char *mine) {
    *own = (struct own_code){.profile = profile, .mine = mine};
    put_main_package(&own->main_package,
                     profile_string(profile, profile->facts[profile->side_count - 1].program));
}

int own_code_close(struct own_code *own) {
    bool failed = own->main_package.failed || own->ranks.failed;
    buffer_free(&own->main_package);
    buffer_free(&own->ranks);
    return failed ? -ENOMEM : 0;
}

static enum rank rank_of_java(struct own_code *own, const char *class_name) {
    if (matches_any(GENERATED_CLASSES, COUNT_OF(GENERATED_CLASSES), class_name)) return RANK_NONE;
    if (is_listed(own->mine ? own->mine : buffer_text(&own->main_package), class_name)) return RANK_OWN;
    return is_jdk_class(class_name)                  ? RANK_JDK
           : is_listed(LIBRARY_PACKAGES, class_name) ? RANK_LIBRARY
                                                     : RANK_UNLISTED;
}

static enum rank rank_of_native(const struct own_code *own, const char *library, const char *function) {
    if (!*library || *function == '[') return RANK_NONE;
    if (is_listed(SYSTEM_LIBRARIES, library) ||
        matches_any(STANDARD_FUNCTIONS, COUNT_OF(STANDARD_FUNCTIONS), function))
        return RANK_SYSTEM;
    if (own->mine && is_listed(own->mine, library)) return RANK_OWN;
    // A program's name, unlike a library's, has no ".so".
    return strstr(library, ".so") ? RANK_NATIVE : RANK_UNLISTED;
}

static enum rank rank_of(struct own_code *own, uint32_t number) {
    uint8_t *rank = buffer_entry(&own->ranks, number, 1);
    if (!rank || *rank) return rank ? *rank : RANK_NONE;
    const struct frame *frame = profile_frame(own->profile, number);
    const char *owner = profile_string(own->profile, frame->owner);
    if (frame_is_java(frame->type)) return *rank = rank_of_java(own, owner);
    if (frame_is_class(frame->type) || frame->type == PROFILE_FRAME_KERNEL) return *rank = RANK_NONE;
    return *rank = rank_of_native(own, owner, profile_string(own->profile, frame->name));
}

static bool is_users(const struct own_code *own, enum rank rank) {
    return rank >= (own->mine ? RANK_OWN : RANK_UNLISTED);
}

bool own_code_has(struct own_code *own, uint32_t frame) {
    return is_users(own, rank_of(own, frame));
}

bool own_code_is_system(struct own_code *own, uint32_t frame) {
    return rank_of(own, frame) <= RANK_SYSTEM;
}

uint32_t own_code_position(struct own_code *own, struct stack stack) {
    uint32_t best = stack.depth - 1;
    for (uint32_t i = best; i--;)
        if (rank_of(own, stack.frames[i]) > rank_of(own, stack.frames[best])) best = i;
    return best;
}

static bool is_concurrency_class(const char *name) {
    static const char PACKAGE[] = "java/util/concurrent/";
    return !strncmp(name, PACKAGE, strlen(PACKAGE)) || !strcmp(name, "java/lang/Thread") ||
           !strcmp(name, "jdk/internal/misc/Unsafe") || !strcmp(name, "sun/misc/Unsafe");
}

uint32_t own_code_party_position(struct own_code *own, struct stack stack) {
    const struct profile *profile = own->profile;
    uint32_t best = own_code_position(own, stack), caller = best;
    while (caller &&
           is_concurrency_class(profile_string(profile, profile_frame(profile, stack.frames[caller])->owner)))
        caller--;
    return caller ? caller : best;
}

uint32_t own_code_frame(struct own_code *own, uint32_t stack) {
    struct stack whole = profile_stack(own->profile, stack);
    return whole.depth ? whole.frames[own_code_position(own, whole)] : 0;
}

const char *own_code_step(struct own_code *own, const char *path) {
    for (const char *step = path, *end; (end = strchr(step, '\n')); step = end + 1) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)(end - step), step);
        bool is_field = !strpbrk(name, " [") && name[0] != '.' && strchr(name, '.');
        if (is_field && is_users(own, rank_of_java(own, name))) return step;
    }
    return path;
}

void put_short_frame_name(struct buffer *out, const struct profile *profile, uint32_t frame) {
    put_frame_name(out, profile, profile_frame(profile, frame),
                   &(struct naming){.simple = true, .dot = true, .norm = true, .lines = true});
}
