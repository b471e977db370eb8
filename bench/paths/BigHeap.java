import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Fills the heap with so many small objects, leaks a little, and runs a command in which PID stands for its process id.
 * It prints the longest pause during that command, in milliseconds.
 */
public final class BigHeap {
    record Order(long[] amounts, Object customer) {}

    static final Map<Long, Order> ORDERS = new HashMap<>();
    static final List<byte[]> LEAK = new ArrayList<>(), DROPPED = new ArrayList<>();

    /** Each order is four objects. Random keys scatter the search over the heap. */
    static void fill(int objects) {
        Random random = new Random(1);
        for (int i = 0; i < objects / 4; i++) ORDERS.put(random.nextLong(), new Order(new long[1], ORDERS));
    }

    static AtomicLong watchForPauses() {
        AtomicLong longest = new AtomicLong();
        Thread ticker = new Thread(() -> {
            for (long last = System.nanoTime(), now;; last = now) {
                LockSupport.parkNanos(1_000_000);
                now = System.nanoTime();
                longest.accumulateAndGet(now - last, Math::max);
            }
        });
        ticker.setDaemon(true);
        ticker.start();
        return longest;
    }

    public static void main(String[] args) throws Exception {
        fill(Integer.parseInt(args[0]));
        for (int i = 0; i < 2000; i++) (i % 2 == 0 ? LEAK : DROPPED).add(new byte[32 << 10]);
        System.gc();
        DROPPED.clear(); // a search can give up on a sample only when it has seen the whole heap

        AtomicLong longest = watchForPauses();
        String[] command = args[1].replace("PID", Long.toString(ProcessHandle.current().pid())).split(" ");
        Path log = Files.createTempFile("command", ".log");
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        int status = builder.start().waitFor();
        if (status != 0) System.err.print(Files.readString(log));
        Files.delete(log);
        Thread.sleep(100);
        System.out.println(longest.get() / 1e6);
        Runtime.getRuntime().halt(status); // an orderly exit would search again
    }
}
