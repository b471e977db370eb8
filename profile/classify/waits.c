#include "profile/classify/waits.h"

#include "base/wildcard.h"
#include "profile/model/names.h"

enum effect {
    NO_EFFECT,
    SUGGESTS, // its reason, unless a caller decides on another
    DECIDES,  // its reason, unless a callee has decided
    IDLES,    // everything under it is a wait for work
    LOOPS,    // a wait for work, if only the JDK's frames are under it
    CALLS,    // a wait under it is for a peer, whose socket another thread reads
    POLLS,
    SERVES,
};

struct wait_rule {
    const char *pattern;
    enum effect effect;
    enum profile_reason reason;
};

// In each table the first match counts.
// clang-format off
static const struct wait_rule JDK_RULES[] = {
    {"jdk.internal.misc.Unsafe.park",                               SUGGESTS, REASON_WAIT},
    {"sun.misc.Unsafe.park",                                        SUGGESTS, REASON_WAIT},
    {"java.lang.Object.wait*",                                      SUGGESTS, REASON_WAIT},
    {"java.lang.VirtualThread.park*",                               SUGGESTS, REASON_WAIT},
    {"java.util.concurrent.locks.LockSupport.park*",                SUGGESTS, REASON_WAIT},
    {"java.util.concurrent.locks.*$ConditionObject.await*",         DECIDES,  REASON_WAIT},
    {"java.util.concurrent.locks.Reentrant*.lock*",                 DECIDES,  REASON_LOCK},
    {"java.util.concurrent.locks.Reentrant*.tryLock*",              DECIDES,  REASON_LOCK},
    {"java.util.concurrent.locks.StampedLock.acquire*",             DECIDES,  REASON_LOCK},
    {"java.lang.Thread.sleep*",                                     DECIDES,  REASON_SLEEP},
    {"java.lang.VirtualThread.sleep*",                              DECIDES,  REASON_SLEEP},

    {"java.util.concurrent.ThreadPoolExecutor.getTask",             IDLES,    0},
    {"java.util.concurrent.ForkJoinPool.awaitWork",                 IDLES,    0},
    {"java.lang.ref.Reference.waitForReferencePendingList",         IDLES,    0},
    {"java.lang.ref.*ReferenceQueue.remove*",                       IDLES,    0},
    {"java.lang.VirtualThread.takeVirtualThreadListToUnblock",      IDLES,    0},
    {"java.lang.*Process*.waitForProcessExit*",                     IDLES,    0},
    {"sun.nio.ch.Poller.*Loop",                                     IDLES,    0},
    {"sun.nio.fs.LinuxWatchService.poll",                           IDLES,    0},
    {"sun.nio.fs.AbstractWatchService.take",                        IDLES,    0},
    {"java.util.concurrent.ForkJoinPool.runWorker",                 LOOPS,    0},
    {"java.util.concurrent.DelayScheduler.loop",                    LOOPS,    0},
    {"java.util.TimerThread.mainLoop",                              LOOPS,    0},
    {"java.lang.ref.Reference.tryHandlePending",                    LOOPS,    0},
    {"sun.net.www.http.KeepAliveCache.run",                         LOOPS,    0},
    {"sun.misc.GC$Daemon.run",                                      LOOPS,    0},
    {"sun.rmi.transport.GC$Daemon.run",                             LOOPS,    0},
    {"jdk.jfr.internal.PlatformRecorder.takeNap",                   LOOPS,    0},
    {"com.sun.jmx.remote.internal.ServerCommunicatorAdmin$*.run",   LOOPS,    0},
    {"sun.nio.ch.SelectorImpl.lockAndDoSelect",                     POLLS,    0},
    {"sun.nio.ch.EPoll*.*ait",                                      POLLS,    0},
    {"sun.nio.ch.*.accept*",                                        POLLS,    0},
    {"java.net.*Socket*.*ccept",                                    POLLS,    0},
    {"sun.net.httpserver.ServerImpl$Exchange.run",                  SERVES,   0},
    {"javax.servlet.http.HttpServlet.service",                      SERVES,   0},

    {"java.net.SocketInputStream.socketRead*",                      DECIDES,  REASON_SOCKET},
    {"java.net.SocketOutputStream.socketWrite*",                    DECIDES,  REASON_SOCKET},
    {"java.net.*SocketImpl.socketConnect",                          DECIDES,  REASON_SOCKET},
    {"java.net.*DatagramSocketImpl.receive*",                       DECIDES,  REASON_SOCKET},
    {"java.net.Inet*AddressImpl.*",                                 DECIDES,  REASON_SOCKET},
    {"sun.nio.ch.SocketDispatcher.*",                               DECIDES,  REASON_SOCKET},
    {"sun.nio.ch.DatagramChannelImpl.receive0",                     DECIDES,  REASON_SOCKET},
    {"sun.nio.ch.Net.poll*",                                        DECIDES,  REASON_SOCKET},
    {"sun.nio.ch.Net.connect*",                                     DECIDES,  REASON_SOCKET},
    {"sun.nio.ch.Poller.poll*",                                     DECIDES,  REASON_SOCKET},
    {"jdk.internal.net.http.HttpClientImpl.send",                   CALLS,    0},
    {"jdk.internal.net.http.*$HttpResponseInputStream.current",     CALLS,    0},
    // Before JDK 13, sockets are read through the dispatcher for files.
    {"sun.nio.ch.*FileDispatcherImpl.*",                            SUGGESTS, REASON_FILE},
    {"sun.nio.fs.UnixNativeDispatcher.*",                           SUGGESTS, REASON_FILE},
    {"java.io.FileInputStream.*",                                   SUGGESTS, REASON_FILE},
    {"java.io.FileOutputStream.*",                                  SUGGESTS, REASON_FILE},
    {"java.io.RandomAccessFile.*",                                  SUGGESTS, REASON_FILE},
    {"java.io.FileDescriptor.sync*",                                SUGGESTS, REASON_FILE},
    {"java.io.UnixFileSystem.*",                                    SUGGESTS, REASON_FILE},
};

static const struct wait_rule LIBRARY_RULES[] = {
    {"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask",   IDLES,    0},
    {"org.eclipse.jetty.util.thread.QueuedThreadPool*.idleJobPoll", IDLES,    0},
    {"org.eclipse.jetty.util.thread.ReservedThread*.reservedWait",  IDLES,    0},
    {"org.eclipse.jetty.util.thread.ReservedThread*.waitForTask",   IDLES,    0},
    {"org.eclipse.jetty.server.Server.join",                        IDLES,    0},
    {"io.netty.util.concurrent.*EventExecutor.takeTask",            IDLES,    0},
    {"io.netty.util.HashedWheelTimer$Worker.waitForNextTick",       IDLES,    0},
    {"kotlinx.coroutines.scheduling.*$Worker.park",                 IDLES,    0},
    {"akka.actor.LightArrayRevolverScheduler.waitNanos",            IDLES,    0},
    {"org.apache.catalina.core.StandardServer.await",               IDLES,    0},
    {"com.lmax.disruptor.ProcessingSequenceBarrier.waitFor",        IDLES,    0},
    {"org.jboss.threads.EnhancedQueueExecutor$PoolThreadNode.park", IDLES,    0},
    {"org.jboss.threads.EnhancedQueueExecutor$ThreadBody.run",      LOOPS,    0},
    {"org.springframework.boot.SpringApplication$KeepAlive.*",      LOOPS,    0},
    {"org.apache.catalina.core.*$ContainerBackgroundProcessor.run", LOOPS,    0},
    {"org.apache.coyote.AbstractProtocol$AsyncTimeout.run",         LOOPS,    0},
    {"ch.qos.logback.core.AsyncAppenderBase$Worker.run",            LOOPS,    0},
    {"org.apache.logging.log4j.*.AsyncAppenderEventDispatcher.*",   LOOPS,    0},
    {"org.h2.mvstore.*$BackgroundWriterThread.run",                 LOOPS,    0},
    {"org.quartz.simpl.SimpleThreadPool$WorkerThread.run",          LOOPS,    0},
    {"org.quartz.core.QuartzSchedulerThread.run",                   LOOPS,    0},
    {"kotlinx.coroutines.DefaultExecutor.run",                      LOOPS,    0},
    {"okhttp3.internal.concurrent.*.coordinatorWait",               LOOPS,    0},
    {"okio.AsyncTimeout*.awaitTimeout*",                            LOOPS,    0},
    {"io.opentelemetry.*.Batch*Processor$Worker.run",               LOOPS,    0},
    {"org.springframework.*.JdkClientHttpRequest.executeInternal",  CALLS,    0},
    {"io.netty.channel.epoll.Native.epollWait*",                    POLLS,    0},
    {"jakarta.servlet.http.HttpServlet.service",                    SERVES,   0},
};

// HotSpot's use of libc says nothing, since it builds every kind of wait from the same functions.
static const struct wait_rule VM_RULES[] = {
    {"ObjectMonitor::wait",                                         DECIDES,  REASON_WAIT},
    {"ObjectMonitor::*nter*",                                       DECIDES,  REASON_LOCK},
    {"ObjectSynchronizer::*enter*",                                 DECIDES,  REASON_LOCK},
    {"InterpreterRuntime::monitorenter*",                           DECIDES,  REASON_LOCK},
    {"SharedRuntime::complete_monitor_locking_C",                   DECIDES,  REASON_LOCK},
    {"Runtime1::monitorenter",                                      DECIDES,  REASON_LOCK},
    {"Mutex::lock*",                                                SUGGESTS, REASON_LOCK},
    {"Monitor::lock*",                                              SUGGESTS, REASON_LOCK},
    {"Monitor::wait*",                                              SUGGESTS, REASON_WAIT},
};

// Without the underscores that a function's name may begin with.
static const struct wait_rule NATIVE_RULES[] = {
    {"pthread_mutex_*lock*",                                        DECIDES,  REASON_LOCK},
    {"pthread_rwlock_*lock*",                                       DECIDES,  REASON_LOCK},
    {"std::sys::*::Mutex::lock_contended*",                         DECIDES,  REASON_LOCK},
    {"std::sys::*::RwLock::*_contended*",                           DECIDES,  REASON_LOCK},
    {"lll_lock_wait*",                                              SUGGESTS, REASON_LOCK},
    {"pthread_cond_*wait*",                                         DECIDES,  REASON_WAIT},
    {"pthread_*join*",                                              DECIDES,  REASON_WAIT},
    {"pthread_barrier_wait*",                                       DECIDES,  REASON_WAIT},
    {"sem_*wait*",                                                  DECIDES,  REASON_WAIT},
    {"new_sem_wait*",                                               DECIDES,  REASON_WAIT},
    {"waitpid",                                                     SUGGESTS, REASON_WAIT},
    {"wait4",                                                       SUGGESTS, REASON_WAIT},
    {"nanosleep*",                                                  SUGGESTS, REASON_SLEEP},
    {"clock_nanosleep*",                                            SUGGESTS, REASON_SLEEP},
    {"epoll_*wait*",                                                POLLS,    0},
    {"accept",                                                      POLLS,    0},
    {"accept4",                                                     POLLS,    0},
    {"getaddrinfo",                                                 DECIDES,  REASON_SOCKET},
    {"connect",                                                     SUGGESTS, REASON_SOCKET},
    {"recv",                                                        SUGGESTS, REASON_SOCKET},
    {"recvfrom",                                                    SUGGESTS, REASON_SOCKET},
    {"recvmsg",                                                     SUGGESTS, REASON_SOCKET},
    {"send",                                                        SUGGESTS, REASON_SOCKET},
    {"sendto",                                                      SUGGESTS, REASON_SOCKET},
    {"sendmsg",                                                     SUGGESTS, REASON_SOCKET},
    {"fsync",                                                       SUGGESTS, REASON_FILE},
    {"fdatasync",                                                   SUGGESTS, REASON_FILE},
    {"pread64",                                                     SUGGESTS, REASON_FILE},
    {"pwrite64",                                                    SUGGESTS, REASON_FILE},
};
// clang-format on

enum owner { OWNER_NOT_KNOWN_YET, OWNER_JDK, OWNER_OTHER_JAVA, OWNER_VM, OWNER_NATIVE, OWNER_NONE };

struct frame_clue {
    uint8_t owner, effect, reason;
};

static struct frame_clue apply(enum owner owner, const struct wait_rule *rules, size_t count,
                               const char *name) {
    for (size_t i = 0; i < count; i++)
        if (wildcard_matches(rules[i].pattern, name))
            return (struct frame_clue){owner, rules[i].effect, rules[i].reason};
    return (struct frame_clue){.owner = owner};
}

static bool is_in_vm(const struct profile *profile, const struct frame *frame) {
    const char *library = profile_string(profile, frame->owner);
    // Where the recording has no libraries, C++ is most likely the VM's.
    if (!*library) return frame->type == PROFILE_FRAME_CPP;
    return wildcard_matches("libjvm.*", library) || wildcard_matches("libjli.*", library);
}

static struct frame_clue examine(const struct profile *profile, const struct frame *frame,
                                 struct buffer *text) {
    if (frame_is_class(frame->type) || frame->type == PROFILE_FRAME_KERNEL)
        return (struct frame_clue){.owner = OWNER_NONE};
    text->size = 0;
    put_frame_name(text, profile, frame, &(struct naming){.dot = true});
    const char *name = buffer_text(text);
    if (frame_is_java(frame->type))
        return is_jdk_class(name) ? apply(OWNER_JDK, JDK_RULES, COUNT_OF(JDK_RULES), name)
                                  : apply(OWNER_OTHER_JAVA, LIBRARY_RULES, COUNT_OF(LIBRARY_RULES), name);
    if (is_in_vm(profile, frame)) return apply(OWNER_VM, VM_RULES, COUNT_OF(VM_RULES), name);
    name += strspn(name, "_");
    if (!strncmp(name, "GI_", strlen("GI_"))) name += strspn(name, "GI_"); // glibc's internal aliases
    return apply(OWNER_NATIVE, NATIVE_RULES, COUNT_OF(NATIVE_RULES), name);
}

static struct frame_clue clue_of(struct wait_cache *cache, const struct profile *profile, uint32_t frame) {
    struct frame_clue *clue = buffer_entry(&cache->frames, frame, sizeof *clue);
    if (!clue) return (struct frame_clue){.owner = OWNER_NONE};
    if (!clue->owner) *clue = examine(profile, profile_frame(profile, frame), &cache->name);
    return *clue;
}

static struct wait_clues read_stack(struct wait_cache *cache, const struct profile *profile,
                                    struct stack stack) {
    struct wait_clues clues = {.is_known = true};
    bool is_decided = false, has_left_jdk = false;
    for (uint32_t i = stack.depth; i--;) {
        struct frame_clue frame = clue_of(cache, profile, stack.frames[i]);
        if (frame.owner == OWNER_VM && !clues.has_vm && !clues.has_java) {
            clues.reason = REASON_UNKNOWN;
            is_decided = false;
        }
        if (!is_decided && (frame.effect == DECIDES || (frame.effect == SUGGESTS && !clues.reason)))
            clues.reason = frame.reason;
        is_decided |= frame.effect == DECIDES;
        if (frame.effect == CALLS && clues.reason == REASON_WAIT && !has_left_jdk)
            clues.reason = REASON_SOCKET;
        clues.is_idle |= frame.effect == IDLES;
        clues.is_in_loop |= frame.effect == LOOPS && !has_left_jdk;
        clues.polls |= frame.effect == POLLS;
        clues.serves |= frame.effect == SERVES;
        clues.has_vm |= frame.owner == OWNER_VM && !clues.has_java;
        clues.has_java |= frame.owner == OWNER_JDK || frame.owner == OWNER_OTHER_JAVA;
        has_left_jdk |= frame.owner == OWNER_OTHER_JAVA;
    }
    return clues;
}

struct wait_clues wait_clues_of(struct wait_cache *cache, const struct profile *profile, uint32_t stack) {
    struct wait_clues *clues = buffer_entry(&cache->stacks, stack, sizeof *clues);
    if (!clues) return (struct wait_clues){0};
    if (!clues->is_known) *clues = read_stack(cache, profile, profile_stack(profile, stack));
    return *clues;
}

bool wait_cache_failed(const struct wait_cache *cache) {
    return cache->frames.failed || cache->stacks.failed || cache->name.failed;
}

void wait_cache_free(struct wait_cache *cache) {
    buffer_free(&cache->frames);
    buffer_free(&cache->stacks);
    buffer_free(&cache->name);
}

enum profile_reason reason_of_wait(struct wait_clues clues, bool has_context) {
    // With no Java frame, it is one of the JVM's own threads.
    if (clues.is_idle || clues.is_in_loop || (clues.has_vm && !clues.has_java)) return REASON_IDLE;
    if (clues.polls && clues.reason != REASON_LOCK)
        return clues.serves || has_context ? REASON_SOCKET : REASON_IDLE;
    return clues.reason;
}
