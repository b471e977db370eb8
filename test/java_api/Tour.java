import contrail.Context;
import contrail.Profiler;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Uses all of contrail.jar. Each method named in...() burns under one known context. With a file as its argument it
 * records; with none it never asks for the agent.
 */
@SuppressWarnings("try")
public class Tour {
    static final int MILLIS = 30;
    static final String ODD_TEXT = "\"<b>,\n\u00e9\u4e16\ud83d\ude80";

    static void inOuter() { Work.burn(MILLIS); }
    static void inInner() { Work.burn(MILLIS); }
    static void inOuterAgain() { Work.burn(MILLIS); }
    static void inNone() { Work.burn(MILLIS); }
    static void inWrapped() { Work.burn(MILLIS); }
    static void inPropagated() { Work.burn(MILLIS); }
    static void inPoolAfterwards() { Work.burn(MILLIS); }
    static void inDefined() { Work.burn(MILLIS); }
    static void inCreated() { Work.burn(MILLIS); }
    static void inSpan() { Work.burn(MILLIS); }
    static void inOddText() { Work.burn(MILLIS); }
    static void inAfterLateClose() { Work.burn(MILLIS); }
    static void inAfterForeignClose() { Work.burn(MILLIS); }

    public static void main(String[] args) throws Exception {
        boolean records = args.length > 0;
        if (records) start(args[0]);
        labels();
        nesting();
        executors();
        ids(records);
        events(records);
        misuse();
        Work.expect(Profiler.isLoaded(), records);
        if (records) stop();
    }

    static void stop() {
        Work.expectPart(Profiler.execute("dump,collapsed"), "Tour.main;Tour.nesting;Tour.inInner;");
        Profiler.execute("stop");
        long samples = Work.sumOfCollapsed(Profiler.execute("collapsed"));
        Work.expectPart(Profiler.execute("metrics"), "\nsamples_total " + samples + "\n");
        Work.expectPart(new String(Profiler.executeToBytes("otlp"), StandardCharsets.UTF_8), "pricing");
    }

    static void start(String file) {
        Work.expectThrow(IllegalArgumentException.class, "interval", () -> Profiler.execute("start,interval=soon"));
        Work.expectThrow(UncheckedIOException.class, "\ud83d\ude80", () -> Profiler.execute("start,file=/none/\ud83d\ude80.jfr"));
        Work.expect(Profiler.execute("start,event=cpu,interval=1ms,file=" + file), "Profiling started\n");
        Work.expectThrow(IllegalStateException.class, "already started", () -> Profiler.execute("start"));
    }

    static void labels() {
        Context context = Context.of("a", "1", "b", null, "a", "2");
        Work.expect(context.toString(), "{a=2, b=null}");
        Work.expect(context.with("b", "3", "c", "4").toString(), "{a=2, b=3, c=4}");
        Work.expect(context, Context.of("b", "null", "a", "2"));
        Work.expectThrow(IllegalArgumentException.class, "'b' has no value", () -> Context.of("a", "1", "b"));
        Work.expectThrow(IllegalArgumentException.class, "null or empty", () -> Context.of("", "1"));
        Work.expectThrow(IllegalArgumentException.class, "at most 64", () -> {
            Context growing = Context.of();
            for (int i = 0; i < 65; i++) growing = growing.with("key" + i, "");
        });
        String rockets = "x" + String.join("", Collections.nCopies(1000, "\ud83d\ude80"));
        try (Context.Scope scope = Context.of(ODD_TEXT, ODD_TEXT + "\0\ud800", "long", rockets).enter()) {
            inOddText();
        }
    }

    static void nesting() {
        Context outer = Context.of("endpoint", "/cart");
        try (Context.Scope first = outer.enter()) {
            inOuter();
            try (Context.Scope second = Context.current().with("stage", "pricing").enter()) {
                inInner();
            }
            Work.expect(Context.current(), outer);
            inOuterAgain();
        }
        Work.expect(Context.current(), Context.of());
        inNone();
    }

    static void executors() throws Exception {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        ExecutorService propagating = Context.propagating(pool);
        try {
            pool.submit(Context.of("job", "wrapped").wrap(Tour::inWrapped)).get();
            Context job = Context.of("job", "propagated");
            Context[] seen = new Context[1];
            try (Context.Scope scope = job.enter()) {
                Context.propagating((Executor) pool).execute(() -> seen[0] = Context.current());
                propagating.submit(Tour::inPropagated).get();
                Work.expect(propagating.invokeAny(Collections.singleton(Context::current)), job);
            }
            Work.expect(seen[0], job);
            pool.submit(job.wrap((Runnable) () -> Integer.parseInt("fails")));
            pool.submit(Tour::inPoolAfterwards).get();
        } finally {
            propagating.shutdown();
        }
        Work.expect(pool.isShutdown(), true);

        ExecutorService stuck = Context.propagating(Executors.newSingleThreadExecutor());
        stuck.submit(() -> new CountDownLatch(1).await(1, TimeUnit.HOURS));
        Future<?> queued = stuck.submit(() -> {});
        Work.expect(stuck.shutdownNow(), Collections.singletonList(queued));

        // As a framework disposes of a bean, on any Java.
        ExecutorService bean = Context.propagating(Executors.newCachedThreadPool());
        Method close = bean.getClass().getMethod("close");
        close.setAccessible(true);
        close.invoke(bean);
        Work.expect(bean.isShutdown(), true);
    }

    static void ids(boolean records) {
        Work.expectThrow(IllegalArgumentException.class, "reserved", () -> Profiler.defineContext(1L << 40, "a", "b"));
        Profiler.defineContext(-239, "tenant", "acme");
        try (Context.Scope outer = Context.of("hidden", "by the id").enter()) {
            Profiler.setContextId(-239);
            Context.of("passing", "through").enter().close();
            inDefined();
            Work.expect(Profiler.setContextId(7), records ? -239L : 0L);
        }
        long created = Profiler.createContext("made", "by hand");
        Work.expect(Profiler.setContextId(created), 0L);
        Profiler.releaseContext(created);
        inCreated();
        Profiler.setContextId(0);

        Profiler.setSpan(1, -2, Long.MAX_VALUE, Profiler.internSpanName("GET /cart"));
        inSpan();
        Profiler.setSpan(0, 0, 0, 0);
    }

    static void events(boolean records) {
        int key = Profiler.createUserJfrKey("order");
        Work.expect(Profiler.createUserJfrKey("order"), key);
        byte[] everyByte = new byte[2048];
        for (int i = 0; i < everyByte.length; i++) everyByte[i] = (byte) i;
        try (Context.Scope scope = Context.of("job", "events").enter()) {
            Work.expect(Profiler.emitUserJfr(key, everyByte), true);
            Work.expect(Profiler.emitUserJfrWithStack(key, null), true);
            Work.expect(Profiler.emitUserJfr(key, new byte[2049]), !records);
            Work.expect(Profiler.emitUserJfr(key + 1, everyByte), !records);
        }
    }

    static void misuse() throws InterruptedException {
        Context kept = Context.of("scope", "kept");
        Context.Scope stale = kept.enter();
        stale.close();
        for (int i = 0; i < 100; i++) {
            try (Context.Scope scope = kept.enter()) {
                stale.close();
                Work.expect(Context.current(), kept);
            }
        }
        try (Context.Scope scope = kept.enter()) {
            Work.onAnotherThread(stale::close);
            Context.Scope middle = Context.of("scope", "middle").enter();
            Context.Scope forgotten = Context.of("scope", "forgotten").enter();
            middle.close();
            forgotten.close();
            inAfterLateClose();

            Context.Scope handedOver = Context.of("scope", "handed over").enter();
            Work.onAnotherThread(() -> {
                try (Context.Scope own = kept.enter()) {
                    handedOver.close();
                    Work.expect(Context.current(), kept);
                }
            });
            Work.expect(Context.current(), kept);
            inAfterForeignClose();
        }
        Work.expect(Context.current(), Context.of());
    }
}
