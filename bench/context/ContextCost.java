import contrail.Context;
import contrail.Profiler;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;

/** What contexts cost while the profiler records. Arguments: {@code time} or {@code memory}, and the recording. */
@SuppressWarnings("try")
public class ContextCost {
    static final int PAIRS = 5_000_000;
    static final int ROUNDS = 21;
    static final int REQUESTS = 10_000_000;
    static final double MOST_RATIO = 2;
    static final double MOST_GROWTH_MB = 8;

    static final ThreadLocal<Context> LOCAL = new ThreadLocal<>();
    static final Context[] PREPARED = {Context.of("endpoint", "/cart"), Context.of("endpoint", "/pay"),
        Context.of("endpoint", "/search")};
    static volatile int work;

    public static void main(String[] args) throws IOException {
        Profiler.execute("start,event=cpu,file=" + args[1]);
        boolean met = args[0].equals("time") ? time() : memory();
        Profiler.execute("stop");
        System.exit(met ? 0 : 1);
    }

    static int setPair(Context context) {
        LOCAL.set(context);
        try {
            return work;
        } finally {
            LOCAL.set(null);
        }
    }

    static int enterAndLeave(Context context) {
        try (Context.Scope scope = context.enter()) {
            return work;
        }
    }

    static double timeSetPairs() {
        long start = System.nanoTime();
        for (int i = 0; i < PAIRS; i++) setPair(PREPARED[i % PREPARED.length]);
        return (double) (System.nanoTime() - start) / PAIRS;
    }

    static double timeScopes() {
        long start = System.nanoTime();
        for (int i = 0; i < PAIRS; i++) enterAndLeave(PREPARED[i % PREPARED.length]);
        return (double) (System.nanoTime() - start) / PAIRS;
    }

    static long allocatedBytes() {
        return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean())
                .getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static boolean time() {
        double[] pairs = new double[ROUNDS];
        double[] scopes = new double[ROUNDS];
        timeSetPairs();
        timeScopes();
        allocatedBytes();
        System.gc(); // a long-lived thread's objects are old, where a store costs most
        long before = allocatedBytes();
        for (int i = 0; i < ROUNDS; i++) {
            pairs[i] = timeSetPairs();
            scopes[i] = timeScopes();
        }
        double bytes = (double) (allocatedBytes() - before) / ROUNDS / PAIRS;
        double ratio = median(scopes) / median(pairs);
        boolean met = ratio <= MOST_RATIO && bytes < 0.01;
        System.out.printf("enter and leave %.1f ns and %.2f bytes, ThreadLocal.set twice %.1f ns: ratio %.2f%s%n",
                median(scopes), bytes, median(pairs), ratio, met ? "" : "  MISSED");
        return met;
    }

    /** The heap is fixed and touched in advance, so growth is in the agent, and a leak in the heap ends the run. */
    static boolean memory() throws IOException {
        double early = 0;
        long start = System.nanoTime();
        for (int i = 0; i < REQUESTS; i++) {
            enterAndLeave(Context.of("endpoint", "/cart", "request", Integer.toString(i)));
            if (i == REQUESTS / 5) early = residentMegabytes();
        }
        double each = (double) (System.nanoTime() - start) / REQUESTS;
        double late = residentMegabytes();
        boolean met = late - early <= MOST_GROWTH_MB;
        System.out.printf("a context for each request %.0f ns; resident after 2 million %.1f MB, after 10 million "
                + "%.1f MB%s%n", each, early, late, met ? "" : "  MISSED");
        return met;
    }

    static double residentMegabytes() throws IOException {
        String line = Files.readAllLines(Paths.get("/proc/self/status")).stream()
                .filter(field -> field.startsWith("VmRSS:")).findFirst().get();
        return Long.parseLong(line.replaceAll("\\D", "")) / 1024.0;
    }

    static double median(double[] values) {
        Arrays.sort(values);
        return values[values.length / 2];
    }
}
