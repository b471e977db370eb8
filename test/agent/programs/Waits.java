import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Scenes for the wall clock. They print the true times, in nanoseconds. */
public class Waits {
    static final long[] TOTALS = new long[4];
    static volatile boolean done;

    static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void sleeping() {
        sleep(450);
    }

    static void selecting() {
        try (Selector selector = Selector.open()) {
            selector.select(450);
        } catch (java.io.IOException e) {
            throw new AssertionError(e);
        }
    }

    static void computing() {
        for (long end = System.nanoTime() + 450_000_000; System.nanoTime() < end; ) Natives.spin(0.2);
    }

    static void timed(int context, Runnable phase) {
        long start = System.nanoTime();
        Natives.setContextId(context);
        phase.run();
        Natives.setContextId(0);
        TOTALS[context] += System.nanoTime() - start;
    }

    /** One thread takes turns at three things, beside idle threads and on busy cores. */
    static void phases() throws InterruptedException {
        selecting(); // its classes are loaded before the cores are busy
        for (int i = 0; i < 300; i++) daemon("idle-" + i, () -> sleep(1_000_000));
        for (int i = 0; i < Runtime.getRuntime().availableProcessors(); i++) {
            daemon("hog-" + i, () -> {
                while (!done) Natives.spin(10);
            });
        }
        Natives.start("phases", () -> {
            for (int round = 0; round < 3; round++) {
                timed(1, Waits::sleeping);
                timed(2, Waits::selecting);
                timed(3, Waits::computing);
            }
        }).join();
        done = true;
        for (int i = 1; i <= 3; i++) System.out.println("context" + i + " " + TOTALS[i]);
    }

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void longWait() {
        LockSupport.park();
    }

    static void shortWait() {
        LockSupport.park();
    }

    /** Two waits that differ in nothing but their caller. */
    static void twins() {
        Thread waiter = daemon("twins", () -> {
            while (true) {
                longWait();
                long start = System.nanoTime();
                shortWait();
                TOTALS[0] += System.nanoTime() - start;
            }
        });
        for (int i = 0; i < 40; i++) {
            sleep(i % 2 == 0 ? 80 : 10);
            LockSupport.unpark(waiter);
        }
        sleep(10);
        System.out.println("short " + TOTALS[0]);
    }

    static void renamedWhileRunning() {
        LockSupport.parkNanos(200_000_000);
        Thread.currentThread().setName("shop-renamed");
        Natives.spin(200);
    }

    static void latecomers() throws InterruptedException {
        sleep(200);
        List<Thread> threads = new ArrayList<>();
        for (String name : new String[] {"shop-1", "other-1"}) threads.add(daemon(name, () -> sleep(400)));
        threads.add(daemon("other-2", Waits::renamedWhileRunning));
        threads.add(daemon("other-3", () -> Natives.spin(200)));
        for (Thread thread : threads) thread.join();
    }

    public static void main(String[] args) throws Exception {
        Natives.load();
        Waits.class.getDeclaredMethod(args[0]).invoke(null);
    }
}
