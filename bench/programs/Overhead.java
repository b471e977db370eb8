import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;
import one.profiler.AsyncProfiler;

/**
 * Keeps two threads at work on a program, and turns a profiler on and off. Two JVMs differ by more than a profiler
 * costs, since each compiles in its own way, and so each figure compares moments of one JVM.
 *
 * <p>Usage: Overhead PROGRAM LIBRARY|jdk SCRATCH ROUNDS. Prints a line for each round and rate: the rate, the percent
 * of throughput lost, and the percent added to the 99th percentile of a request's time.
 */
public class Overhead {
    private static final String[] RATES = {"off", "default", "1ms"};
    private static final long WARM_UP_MS = 15_000;
    private static final long SETTLING_MS = 100;
    private static final long WINDOW_MS = 500;
    private static final int THREADS = 2;

    private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    private final Program program;
    private final String library;
    private final Path file;

    private Overhead(Program program, String library, Path file) {
        this.program = program;
        this.library = library;
        this.file = file;
    }

    /** The time of each request. Every window serves the same ones. */
    private long[] work(long milliseconds) throws Exception {
        long end = System.nanoTime() + milliseconds * 1_000_000;
        List<Callable<LongStream>> tasks = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            int first = thread;
            tasks.add(() -> {
                LongStream.Builder times = LongStream.builder();
                int request = first;
                for (long start = System.nanoTime(), now; start < end; start = now, request += THREADS) {
                    program.serve(request);
                    now = System.nanoTime();
                    times.add(now - start);
                }
                return times.build();
            });
        }
        LongStream all = LongStream.empty();
        for (Future<LongStream> result : threads.invokeAll(tasks)) all = LongStream.concat(all, result.get());
        return all.toArray();
    }

    private AutoCloseable start(String rate) throws Exception {
        if (rate.equals("off")) return () -> { };
        if (library.equals("jdk")) {
            Recording recording = new Recording(Configuration.getConfiguration("profile"));
            if (rate.equals("1ms")) recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(1));
            recording.start();
            return recording;
        }
        AsyncProfiler profiler = AsyncProfiler.getInstance(library);
        profiler.execute("start,quiet,event=cpu,alloc,lock,file=" + file + (rate.equals("1ms") ? ",interval=1ms" : ""));
        return profiler::stop;
    }

    @SuppressWarnings("try")
    private long[] window(String rate) throws Exception {
        try (AutoCloseable recording = start(rate)) {
            work(SETTLING_MS);
            return work(WINDOW_MS);
        }
    }

    private static double mean(long[] times) {
        return Arrays.stream(times).average().orElseThrow();
    }

    private static double p99(long[] times) {
        return Arrays.stream(times).sorted().toArray()[(int) (times.length * 0.99)];
    }

    private void measure(int rounds) throws Exception {
        window("default");
        work(WARM_UP_MS);
        for (int round = 0; round < rounds; round++) {
            // Each comes first as often as last, so that a drift in the machine's speed cancels.
            long[][] times = new long[RATES.length][];
            for (int turn = 0; turn < RATES.length; turn++) {
                int rate = (round + turn) % RATES.length;
                times[rate] = window(RATES[rate]);
            }
            for (int rate = 1; rate < RATES.length; rate++) {
                System.out.println(RATES[rate] + " " + 100 * (1 - mean(times[0]) / mean(times[rate])) + " "
                        + 100 * (p99(times[rate]) / p99(times[0]) - 1));
            }
        }
    }

    public static void main(String[] args) {
        Path scratch = Path.of(args[2]);
        try {
            Program program = args[0].equals("javac") ? new Compiler(scratch)
                    : args[0].equals("Lucene") ? new Search() : new Service();
            new Overhead(program, args[1], scratch.resolve("out.jfr")).measure(Integer.parseInt(args[3]));
        } catch (Exception failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }
}
