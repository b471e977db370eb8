import com.sun.management.OperatingSystemMXBean;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

/** Does each kind of work that is named, for so many milliseconds: {@code Workload 500 load lambda}. */
public class Workload {
    static volatile Object sink;
    static volatile long sum;
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();

    interface Step {
        void run() throws Throwable;
    }

    static class Loaded {
        static final long CREATED = System.nanoTime();
    }

    static class Loader extends ClassLoader {
        final byte[] code;

        Loader(byte[] code) {
            super(null);
            this.code = code;
        }

        @Override
        protected Class<?> findClass(String name) {
            return defineClass(name, code, 0, code.length);
        }
    }

    static byte[] codeOf(String name) throws IOException {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = Workload.class.getResourceAsStream(name + ".class")) {
            for (int next; (next = in.read()) >= 0; ) code.write(next);
        }
        return code.toByteArray();
    }

    static void compute() {
        long value = sum;
        for (int i = 0; i < 100_000; i++) value = value * 31 + (value >>> 7) + i;
        sum = value;
    }

    static void startLambda() throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType plain = MethodType.methodType(void.class);
        sink = LambdaMetafactory.metafactory(lookup, "run", MethodType.methodType(Runnable.class), plain,
                lookup.findStatic(Workload.class, "compute", plain), plain);
    }

    static void collect() {
        if (!(sink instanceof Object[][])) {
            Object[][] live = new Object[300_000][];
            for (int i = 0; i < live.length; i++) live[i] = new Object[1];
            sink = live;
        }
        System.gc();
    }

    /** Takes 1,024,000,000 bytes of the heap. */
    static void allocate() {
        for (int i = 0; i < 1_000_000; i++) sink = new byte[1008];
    }

    /** Takes as much from malloc. */
    static void allocateNative() throws ReflectiveOperationException {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        Method allocate = type.getMethod("allocateMemory", long.class), free = type.getMethod("freeMemory", long.class);
        for (int i = 0; i < 100_000; i++) free.invoke(unsafe, allocate.invoke(unsafe, 10_240L));
    }

    static void contend() throws InterruptedException {
        synchronized (MONITOR) {
            Thread.sleep(25);
        }
        LOCK.lock();
        try {
            // The next thread leaves the monitor 25 ms later, and must find the lock taken.
            for (int i = 0; i < 100 && !LOCK.hasQueuedThreads(); i++) Thread.sleep(1);
            Thread.sleep(25);
        } finally {
            LOCK.unlock();
        }
        synchronized (MONITOR) {
            MONITOR.wait(25);
        }
        for (int i = 0; i < 2000; i++) sink = new byte[1000];
        for (int i = 0; i < 100; i++) compute();
    }

    static void repeat(long millis, Step step) {
        try {
            for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) step.run();
        } catch (Throwable failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** Goes on until the process has had that much CPU time too, so that a busy machine gives as many samples. */
    static void work(long millis, Step step) {
        OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long end = system.getProcessCpuTime() + millis * 1_000_000;
        repeat(millis, step);
        while (system.getProcessCpuTime() < end) repeat(20, step);
    }

    static void inPool(long millis, Step step) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (int i = 0; i < 3; i++) pool.execute(() -> repeat(millis, step));
        pool.shutdown();
        pool.awaitTermination(1, java.util.concurrent.TimeUnit.MINUTES);
    }

    public static void main(String[] arguments) throws Exception {
        long millis = Long.parseLong(arguments[0]);
        byte[] code = codeOf("Workload$Loaded");
        for (int i = 1; i < arguments.length; i++) {
            switch (arguments[i]) {
                case "compute": work(millis, Workload::compute); break;
                case "load": work(millis, () -> sink = new Loader(code).loadClass("Workload$Loaded")); break;
                case "lambda": work(millis, Workload::startLambda); break;
                case "gc": work(millis, Workload::collect); break;
                case "allocate": allocate(); break;
                case "malloc": allocateNative(); break;
                case "read": repeat(millis, () -> new ProcessBuilder("sleep", "0.1").start().getInputStream().read()); break;
                case "contend": inPool(millis, Workload::contend); break;
                default: throw new IllegalArgumentException(arguments[i]);
            }
        }
    }
}
