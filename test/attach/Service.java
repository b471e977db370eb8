import java.io.IOException;

/** A program to attach to: one busy thread with a deep stack, until standard input closes. */
public class Service {
    static volatile long sink;

    public static void main(String[] args) throws IOException {
        Thread worker = new Thread(() -> descend(20), "a worker that was here before the profiler");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        while (System.in.read() >= 0) continue;
    }

    static void descend(int depth) {
        if (depth > 1) descend(depth - 1);
        while (true) {
            burn();
            rest();
        }
    }

    static void burn() {
        for (long end = System.nanoTime() + 5_000_000; System.nanoTime() < end; ) {
            long value = sink;
            for (int i = 0; i < 10_000; i++) value = value * 31 + i;
            sink = value;
        }
    }

    static void rest() {
        java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
    }
}
