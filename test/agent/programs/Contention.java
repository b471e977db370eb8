import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;
import java.util.function.Consumer;

/** For each kind of lock, one thread holds it while another waits. The waiter prints its total, in nanoseconds. */
public class Contention {
    static class Ledger {}

    static Consumer<Runnable> holding(Lock lock) {
        return task -> {
            lock.lock();
            task.run();
            lock.unlock();
        };
    }

    static long waitFor(Consumer<Runnable> lock) {
        long[] times = {System.nanoTime(), 0};
        lock.accept(() -> times[1] = System.nanoTime());
        return times[1] - times[0];
    }

    static void contend(String name, int context, int rounds, long nanos, Consumer<Runnable> lock) throws InterruptedException {
        SynchronousQueue<Boolean> held = new SynchronousQueue<>();
        SynchronousQueue<Boolean> done = new SynchronousQueue<>();
        Thread waiter = Natives.start(name, () -> {
            Natives.setContextId(context);
            long total = 0;
            for (int i = 0; i < rounds; i++) {
                meet(held, false);
                total += waitFor(lock);
                meet(done, true);
            }
            System.out.println(name + " " + total);
        });
        for (int i = 0; i < rounds; i++) {
            lock.accept(() -> {
                meet(held, true);
                LockSupport.parkNanos(nanos);
            });
            meet(done, false);
        }
        waiter.join();
    }

    static void meet(SynchronousQueue<Boolean> queue, boolean gives) {
        try {
            if (gives) queue.put(true);
            else queue.take();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        Natives.load();
        ExecutorService idle = Executors.newFixedThreadPool(2, task -> new Thread(task, "idle"));
        for (int i = 0; i < 2; i++) idle.submit(() -> {}).get();
        CountDownLatch end = new CountDownLatch(1);
        idle.submit(() -> {
            end.await();
            return null;
        });

        int rounds = Integer.parseInt(args[0]);
        long nanos = Long.parseLong(args[1]);
        Ledger ledger = new Ledger();
        contend("monitor", 1, rounds, nanos, task -> {
            synchronized (ledger) {
                task.run();
            }
        });
        contend("reentrant", 2, rounds, nanos, holding(new ReentrantLock()));
        contend("readwrite", 3, rounds, nanos, holding(new ReentrantReadWriteLock().writeLock()));
        contend("stamped", 4, rounds, nanos, holding(new StampedLock().asWriteLock()));
        end.countDown();
        idle.shutdown();
    }
}
