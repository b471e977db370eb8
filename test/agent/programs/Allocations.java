import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Scenes for the allocation profile. They print what the JVM counted, in bytes. */
public class Allocations {
    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object garbage;

    static class Point {
        long x, y;
    }

    static long allocated() {
        return THREADS.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void small() {
        for (int i = 0; i < 6400; i++) garbage = new Point();
    }

    static void medium() {
        garbage = new byte[200_000];
    }

    static void large() {
        garbage = new String[500_000];
    }

    static void hidden() {
        long value = System.nanoTime();
        for (int i = 0; i < 1000; i++) garbage = (Runnable) () -> System.out.println(value);
    }

    static void counted(String name, int context, int times, Runnable task) throws InterruptedException {
        Natives.start(name, () -> {
            Natives.setContextId(context);
            long before = allocated();
            for (int i = 0; i < times; i++) task.run();
            System.out.println(name + " " + (allocated() - before));
        }).join();
    }

    static void sizes() throws InterruptedException {
        counted("small", 1, 5000, Allocations::small);
        counted("medium", 2, 5000, Allocations::medium);
        counted("large", 3, 200, Allocations::large);
        counted("hidden", 5, 500, Allocations::hidden);
        System.out.println("class " + garbage.getClass().getName().replace('/', '.'));
        Random random = new Random(1);
        counted("mixed", 4, 10_000, () -> {
            if (random.nextBoolean()) small();
            else medium();
        });
        counted("lopsided", 4, 2000, () -> {
            small();
            while (random.nextInt(3) == 0) large();
        });
    }

    static void keep(int size) {
        garbage = new byte[size];
    }

    /** With small TLABs, it is mostly the same object that begins the next one. */
    static void inStep() throws InterruptedException {
        counted("inStep", 1, 40_000, () -> {
            for (int i = 0; i < 50; i++) garbage = new byte[64];
            keep(4096);
            garbage = new byte[30_000];
            garbage = new byte[16_384];
        });
    }

    static void onlySmall() throws InterruptedException {
        counted("small", 1, 2000, Allocations::small);
    }

    static void briefThreads() throws InterruptedException {
        for (int i = 0; i < 400; i++) Natives.start("brief", Allocations::small).join();
    }

    /** The number of bytes in which the JVM's code differs from its file. */
    static int changedCode() throws IOException {
        int changed = 0;
        for (String line : Files.readAllLines(Paths.get("/proc/self/maps"))) {
            if (!line.endsWith("/libjvm.so") || !line.contains("xp ")) continue;
            String[] words = line.split("[- ]+");
            long start = Long.parseLong(words[0], 16);
            byte[] loaded = new byte[(int) (Long.parseLong(words[1], 16) - start)], stored = loaded.clone();
            try (RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "r");
                    RandomAccessFile file = new RandomAccessFile(line.substring(line.indexOf('/')), "r")) {
                memory.seek(start);
                memory.readFully(loaded);
                file.seek(Long.parseLong(line.split(" ")[2], 16));
                file.readFully(stored);
            }
            for (int i = 0; i < loaded.length; i++) changed += loaded[i] != stored[i] ? 1 : 0;
        }
        return changed;
    }

    static void startsAndStops() throws InterruptedException, IOException {
        Thread busy = Natives.start("busy", () -> {
            while (!Thread.interrupted()) small();
        });
        for (int i = 0; i < 20; i++) Natives.record("alloc", Allocations::small);
        busy.interrupt();
        Natives.execute("start,quiet,alloc,file=out.jfr");
        onlySmall();
        System.out.println("changed_during " + changedCode());
        Natives.execute("stop");
        System.out.println("changed_after " + changedCode());
    }

    static void leak() {
        KEPT.add(new long[1000]);
    }

    /** 40 MB stay, among fifty times as much garbage, the last of which no collection sees. */
    static void leaks() {
        for (int i = 0; i < 5000; i++) {
            Natives.setLabel("tenant", "acme");
            leak();
            Natives.setContextId(0);
            medium();
            medium();
        }
        System.gc();
        for (int i = 0; i < 300; i++) medium();
    }

    /** 40 MB stay, among 25,000 smaller objects that do not, and then comes garbage that no collection sees. */
    static void leaksInACrowd() {
        for (int i = 0; i < 5000; i++) {
            leak();
            for (int j = 0; j < 5; j++) garbage = new byte[3000];
        }
        System.gc();
        for (int i = 0; i < 300; i++) medium();
    }

    /** The threads that exist have drawn their next sample at the JVM's own, far shorter interval. */
    static void longInterval() {
        Natives.record("alloc=1g", () -> {
            for (int i = 0; i < 50; i++) medium();
        });
    }

    static void thousandPoints() {
        for (int i = 0; i < 1000; i++) garbage = new Point();
    }

    static void thousandPointsLater() {
        Natives.record("alloc=0", Allocations::thousandPoints);
    }

    /** The first round of loop reports the object, which leaves none for the last. */
    static void oneSurvivor() throws InterruptedException {
        KEPT.add(new byte[64 << 20]);
        System.gc();
        Thread.sleep(1500);
    }

    public static void main(String[] args) throws Exception {
        Natives.load();
        Allocations.class.getDeclaredMethod(args[0]).invoke(null);
    }
}
