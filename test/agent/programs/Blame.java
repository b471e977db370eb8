import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * Plants waits with known causes, all at once, and a deadlock. In each scene a thread with the label job=SCENE makes
 * one with endpoint=/SCENE wait. The waiter prints its time, in nanoseconds.
 */
public class Blame {
    static final int HOLD_MILLIS = 1200;
    static final List<Thread> THREADS = new ArrayList<>();

    static class Cache {}

    static class Account {}

    interface Task {
        void run() throws Exception;
    }

    static void run(Task task) {
        try {
            task.run();
        } catch (Exception e) {
            throw new AssertionError(e);
        }
    }

    static Thread start(String name, String key, String value, Task task) {
        Runnable labelled = () -> {
            Natives.setLabel(key, value);
            run(task);
        };
        Thread thread = name.startsWith("virtual") ? Virtual.unstarted(name, labelled) : new Thread(labelled, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Thread blocker(String scene, Task task) {
        return start(scene + "-blocker", "job", scene, task);
    }

    static void waiter(String scene, Task task) {
        THREADS.add(start(scene + "-waiter", "endpoint", "/" + scene, () -> {
            long start = System.nanoTime();
            task.run();
            System.out.println(scene + " " + (System.nanoTime() - start));
        }));
    }

    static void query(long millis) {
        run(() -> Thread.sleep(millis));
    }

    static void compute(long millis) {
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) Natives.sink++;
    }

    static Consumer<Runnable> monitor(Object monitor) {
        return task -> {
            synchronized (monitor) {
                task.run();
            }
        };
    }

    static void behindLock(String scene, Consumer<Runnable> lock, Runnable work) throws InterruptedException {
        CountDownLatch held = new CountDownLatch(1);
        blocker(scene, () -> lock.accept(() -> {
            held.countDown();
            work.run();
        }));
        held.await();
        waiter(scene, () -> lock.accept(() -> {}));
    }

    static void deliver(Runnable wake) {
        query(HOLD_MILLIS);
        wake.run();
    }

    static void behindWaker(String scene, Task await, Runnable wake) {
        blocker(scene, () -> deliver(wake));
        waiter(scene, await);
    }

    /** Only the first of these is woken by the blocker. Their times are summed. */
    static void severalBehindWaker(String scene, Task await, Runnable wake) throws InterruptedException {
        LongAdder nanos = new LongAdder();
        List<Thread> waiters = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            waiters.add(start(scene + "-waiter-" + i, "endpoint", "/" + scene, () -> {
                long start = System.nanoTime();
                await.run();
                nanos.add(System.nanoTime() - start);
            }));
            while (waiters.get(i).getState() != Thread.State.WAITING) Thread.sleep(1);
        }
        blocker(scene, () -> deliver(wake));
        THREADS.add(start("sum", "job", "sum", () -> {
            for (Thread waiter : waiters) waiter.join();
            System.out.println(scene + " " + nanos);
        }));
    }

    static void awaitNotice(Object monitor) throws InterruptedException {
        synchronized (monitor) {
            monitor.wait();
        }
    }

    /** The method that takes the time is no longer on the stack when the future is completed. */
    static void behindTask() {
        CompletableFuture<Void> task =
                CompletableFuture.runAsync(() -> query(HOLD_MILLIS), work -> blocker("task", work::run));
        waiter("task", task::get);
    }

    static void holdBriefly() {
        query(HOLD_MILLIS / 3);
    }

    /** The lock is fair, so the waiter waits for both holders. */
    static void behindTwo() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock(true);
        CountDownLatch held = new CountDownLatch(1);
        blocker("first", () -> Contention.holding(lock).accept(() -> {
            held.countDown();
            query(HOLD_MILLIS);
        }));
        held.await();
        Thread second = blocker("second", () -> Contention.holding(lock).accept(() -> {
            long start = System.nanoTime();
            holdBriefly();
            System.out.println("second " + (System.nanoTime() - start));
        }));
        while (!lock.hasQueuedThread(second)) Thread.sleep(1);
        waiter("two", () -> Contention.holding(lock).accept(() -> {}));
    }

    static void transfer(Consumer<Runnable> from, Consumer<Runnable> to, CountDownLatch both) {
        from.accept(() -> {
            both.countDown();
            run(both::await);
            to.accept(() -> {});
        });
    }

    static void deadlock() {
        Consumer<Runnable> account = monitor(new Account());
        Lock ledger = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        start("debit", "job", "debit", () -> transfer(account, Contention.holding(ledger), both));
        start("credit", "job", "credit", () -> transfer(Contention.holding(ledger), account, both));
    }

    /** Deadlocks of more locks than one search covers. It never ends. */
    static final class Crowded {
        public static void main(String[] args) {
            for (int i = 0; i < 300; i++) {
                Consumer<Runnable> a = Contention.holding(new ReentrantLock()), b = Contention.holding(new ReentrantLock());
                CountDownLatch both = new CountDownLatch(2);
                new Thread(() -> transfer(a, b, both), "there" + i).start();
                new Thread(() -> transfer(b, a, both), "back" + i).start();
            }
        }
    }

    static void scenes(String prefix) throws InterruptedException {
        behindLock(prefix + "reentrant", Contention.holding(new ReentrantLock()), () -> query(HOLD_MILLIS));
        CompletableFuture<String> future = new CompletableFuture<>();
        behindWaker(prefix + "future", future::get, () -> future.complete(""));
        Semaphore permits = new Semaphore(0);
        behindWaker(prefix + "permit", permits::acquire, permits::release);
        CountDownLatch gate = new CountDownLatch(1);
        severalBehindWaker(prefix + "latch", gate::await, gate::countDown);
    }

    public static void main(String[] args) throws Exception {
        Natives.load();
        double version = Double.parseDouble(System.getProperty("java.specification.version"));
        if (version >= 21) Virtual.start("first", () -> {}).join();
        deadlock();
        ExecutorService idle = Executors.newSingleThreadExecutor(task -> new Thread(task, "idle"));
        idle.execute(() -> {});
        scenes("");
        if (version >= 21) scenes("virtual_");
        // Before JDK 24, both threads would keep their carriers.
        if (version >= 24) behindLock("virtual_monitor", monitor(new Cache()), () -> query(HOLD_MILLIS));
        behindLock("monitor", monitor(new Cache()), () -> query(HOLD_MILLIS));
        behindLock("busy", monitor(new Cache()), () -> compute(HOLD_MILLIS));
        Cache signal = new Cache();
        behindWaker("notify", () -> monitor(signal).accept(() -> run(signal::wait)),
                () -> monitor(signal).accept(signal::notify));
        Cache notice = new Cache();
        severalBehindWaker("notifyAll", () -> awaitNotice(notice), () -> monitor(notice).accept(notice::notifyAll));
        behindTwo();
        behindTask();
        // Some waits end during a safepoint, after which JDK 8 and 11 have one thread wake the next.
        query(HOLD_MILLIS - 200);
        for (Thread thread : THREADS) {
            while (thread.isAlive()) {
                Thread.getAllStackTraces();
                thread.join(1);
            }
        }
        idle.submit(() -> query(600)).get(); // the deadlock is checked once a second
        idle.shutdown();
    }
}
