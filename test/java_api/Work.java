import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Objects;

/** What the test programs share. */
final class Work {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile long sink;

    private Work() {}

    /** Uses this much processor time, however busy the machine is. */
    static void burn(int millis) {
        long end = THREADS.getCurrentThreadCpuTime() + millis * 1_000_000L;
        while (THREADS.getCurrentThreadCpuTime() < end) spin(50_000);
    }

    static void spin(int steps) {
        long value = sink;
        for (int i = 0; i < steps; i++) value = value * 31 + i;
        sink = value;
    }

    static void expect(Object actual, Object expected) {
        if (!Objects.equals(actual, expected)) throw new AssertionError(actual + " is not " + expected);
    }

    static void expectPart(String text, String part) {
        if (!text.contains(part)) throw new AssertionError("no " + part + " in " + text);
    }

    static long sumOfCollapsed(String stacks) {
        long sum = 0;
        for (String line : stacks.split("\n")) sum += Long.parseLong(line.substring(line.lastIndexOf(' ') + 1));
        return sum;
    }

    interface Action {
        void run() throws Exception;
    }

    static void expectThrow(Class<? extends Exception> type, String text, Action action) {
        try {
            action.run();
        } catch (Exception thrown) {
            if (thrown.getClass() == type && thrown.getMessage().contains(text)) return;
            throw new AssertionError("expected " + type + " with: " + text, thrown);
        }
        throw new AssertionError("expected " + type);
    }

    static void onAnotherThread(Runnable task) throws InterruptedException {
        Thread thread = new Thread(task);
        thread.setUncaughtExceptionHandler((failed, thrown) -> {
            thrown.printStackTrace();
            System.exit(1);
        });
        thread.start();
        thread.join();
    }
}
