#include "support/shop.h"

MadeChunk shop(Making making) {
    making.producer = Producer::CONTRAIL;
    MadeChunk chunk(making);
    const std::string cart = "java/lang/Thread.run_[0];shop/Cart.total", worker = "http-nio-8080-exec-";
    auto on_worker = [&](const char *type, Fields fields) {
        fields.insert(fields.end(), {{"eventThread", worker + "1"}, {"stackTrace", cart}});
        chunk.event(type, fields);
    };
    chunk.setting("jdk.ActiveRecording", "version", "1.2")
        .setting("jdk.ExecutionSample", "interval", "10000000");
    chunk.setting("jdk.ExecutionSample", "wall", "20000000");
    chunk.event("jdk.JVMInformation", {{"jvmName", "Some VM"},
                                       {"jvmVersion", "21.0.1"},
                                       {"javaArguments", "/srv/shop.jar -v"},
                                       {"pid", 77}});
    chunk.context(1, {"endpoint", "/cart", "tenant", "acme"})
        .context(2, {"endpoint", "/pay", "tenant", "acme"});
    Fields span = {
        {"spanId", 0xabc}, {"spanName", chunk.label_string("checkout")}, {"traceIdHi", 1}, {"traceIdLo", -2}};

    chunk.samples(40, cart, {{"startTime", 100 * MS}, {"sampledThread", worker + "1"}, {"contextId", 1}});
    chunk.samples(20, cart, {{"startTime", 500 * MS}, {"sampledThread", worker + "17"}, {"contextId", 1}});
    span.insert(span.end(), {{"startTime", 900 * MS}, {"sampledThread", worker + "17"}, {"contextId", 2}});
    chunk.samples(30, "java/lang/Thread.run_[0];shop/Pay.send_[1];libc.so`write;vfs_write_[k]", span);
    chunk.samples(10, "libjvm.so`WorkerThread::run;libjvm.so`G1Task::work",
                  {{"startTime", 900 * MS}, {"sampledThread", "GC Thread#4"}});
    chunk.event("profiler.WallClockSample", {{"sampledThread", "main"},
                                             {"stackTrace", "shop/Main.main;libc.so`poll"},
                                             {"state", "STATE_SLEEPING"},
                                             {"samples", 45}});
    chunk.event("profiler.WallClockSample", {{"sampledThread", "main"},
                                             {"stackTrace", "shop/Main.main"},
                                             {"state", "STATE_RUNNABLE"},
                                             {"samples", 1}});

    on_worker("jdk.ObjectAllocationInNewTLAB",
              {{"objectClass", "[B"}, {"allocationSize", 24}, {"tlabSize", 4096}});
    on_worker("jdk.ObjectAllocationOutsideTLAB",
              {{"objectClass", "[Ljava/lang/String;"}, {"allocationSize", 1 << 20}});
    on_worker("profiler.LiveObject", {{"objectClass", "shop/Item"}, {"allocationSize", 48}});
    on_worker("jdk.JavaMonitorEnter", {{"monitorClass", "shop/Cart"}, {"duration", 3 * MS}});
    on_worker("jdk.ThreadPark", {{"parkedClass", "shop/Queue"}, {"duration", 5 * MS}});
    on_worker("jdk.JavaMonitorWait", {{"monitorClass", "shop/Cart"}, {"duration", 7 * MS}});
    on_worker("profiler.NativeLock", {{"duration", 11 * MS}});
    on_worker("jdk.MethodTrace", {{"duration", 13 * MS}});
    on_worker("profiler.Malloc", {{"address", 16}, {"size", 100}});
    on_worker("profiler.UserEvent",
              {{"startTime", 250 * MS}, {"type", "order"}, {"data", "paid"}, {"contextId", 2}});
    return chunk;
}
