import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** For some seconds, short-lived threads of both kinds allocate, contend and park. With options, it profiles itself. */
public class Everything {
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Object[] KEPT = new Object[4096];

    static void serve(int request) {
        Natives.setLabel("request", Integer.toString(request));
        for (int step = 0; step < 4; step++) {
            KEPT[(request * 4 + step) % KEPT.length] = new long[500];
            synchronized (KEPT) {
                Virtual.work(100_000);
            }
            LOCK.lock();
            LockSupport.parkNanos(100_000);
            LOCK.unlock();
        }
    }

    static void round(int number) {
        boolean hasVirtual = Double.parseDouble(System.getProperty("java.specification.version")) >= 21;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            int request = number * 16 + i;
            Runnable task = () -> Virtual.descend(1 + request % 40, () -> serve(request));
            threads.add(hasVirtual && i % 2 == 0 ? Virtual.start("virtual-" + request, task) : Natives.start("platform-" + request, task));
        }
        if (number % 8 == 7) System.gc();
        for (Thread thread : threads) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    public static void main(String[] args) {
        Natives.load();
        int seconds = Integer.parseInt(args[0]);
        long end = System.nanoTime() + seconds * 1_000_000_000L;
        for (int number = 0; number < 25 * seconds || System.nanoTime() < end; number++) {
            if (args.length > 1 && number % 3 == 0) Natives.execute("start,quiet,file=out.jfr," + args[1]);
            round(number);
            if (args.length > 1 && number % 3 > 0) Natives.execute(number % 3 == 1 ? "dump" : "stop");
        }
    }
}
