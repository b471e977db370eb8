import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import one.profiler.AsyncProfiler;

/**
 * Allocates, or waits for a lock, under twenty frames: first with no profiler, and then with one.
 *
 * <p>Usage: SourceCost LIBRARY COMMAND alloc|lock. Prints the nanoseconds of CPU that the profiler added to the process.
 */
public class SourceCost {
    private static final int DEPTH = 20;
    private static final int STEPS = 200_000;
    private static final int ALLOCATIONS_IN_A_STEP = 16;
    static volatile Object sink;

    private static void at(int depth, Runnable step) {
        if (depth > 0) {
            at(depth - 1, step);
        } else {
            step.run();
        }
    }

    private static void allocate() {
        for (int i = 0; i < ALLOCATIONS_IN_A_STEP; i++) sink = new byte[240];
    }

    /** A park that already has its permit is a wait for the lock without the scheduler's noise. */
    private static Runnable waiting() throws ReflectiveOperationException {
        Field sync = ReentrantLock.class.getDeclaredField("sync");
        sync.setAccessible(true);
        Object blocker = sync.get(new ReentrantLock());
        return () -> {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park(blocker);
        };
    }

    /** Of all threads. The JVM's own figure moves in steps of 10 ms. */
    private static long cpuTime() throws IOException {
        Thread.yield(); // brings this thread's figure up to date
        long nanos = 0;
        for (File task : new File("/proc/self/task").listFiles()) {
            nanos += Long.parseLong(Files.readString(new File(task, "schedstat").toPath()).split(" ")[0]);
        }
        return nanos;
    }

    private static long time(Runnable step) throws IOException {
        long start = cpuTime();
        for (int i = 0; i < STEPS; i++) at(DEPTH, step);
        return cpuTime() - start;
    }

    public static void main(String[] args) throws Exception {
        AsyncProfiler profiler = AsyncProfiler.getInstance(args[0]);
        Runnable step = args[2].equals("alloc") ? SourceCost::allocate : waiting();
        for (int i = 0; i < 5; i++) time(step);
        long without = time(step);
        profiler.execute(args[1]);
        long with = time(step);
        profiler.execute("stop");
        System.out.println(with - without);
    }
}
