package context;

import contrail.Context;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** Three prepared contexts take turns, in a scope or in a ThreadLocal. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@State(Scope.Thread)
public class Scopes {
    private static final ThreadLocal<Context> LOCAL = new ThreadLocal<>();
    private static final Context[] PREPARED = {Context.of("endpoint", "/cart"), Context.of("endpoint", "/pay"),
        Context.of("endpoint", "/search")};

    private int turn;
    private volatile int work; // keeps the JIT from joining the two ends

    /** A long-lived thread's objects are old, where a store costs most. */
    @Setup(Level.Iteration)
    public void age() {
        System.gc();
    }

    private Context next() {
        turn = turn == PREPARED.length - 1 ? 0 : turn + 1;
        return PREPARED[turn];
    }

    @Benchmark
    public int setTwice() {
        LOCAL.set(next());
        try {
            return work;
        } finally {
            LOCAL.set(null);
        }
    }

    @Benchmark
    @SuppressWarnings("try")
    public int enterAndLeave() {
        try (Context.Scope scope = next().enter()) {
            return work;
        }
    }
}
