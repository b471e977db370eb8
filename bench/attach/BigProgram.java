import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * A JVM with many classes and native libraries, frequent young collections and a 1 ms ticker. For each line of input
 * it prints the longest gap between two ticks since the line before, in nanoseconds.
 *
 * <p>Arguments: the folder of its classes, the number of classes to define, the folder of the libraries.
 */
public class BigProgram extends ClassLoader {
    static final List<Class<?>> defined = new ArrayList<>();
    static final AtomicLong longestGap = new AtomicLong();
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        new BigProgram().defineClasses(Paths.get(args[0], "Class00000.class"), Integer.parseInt(args[1]));
        try (DirectoryStream<Path> libraries = Files.newDirectoryStream(Paths.get(args[2]))) {
            for (Path library : libraries) System.load(library.toString());
        }
        System.gc();
        start(BigProgram::tick);
        start(BigProgram::allocate);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        while (input.readLine() != null) System.out.println(longestGap.getAndSet(0));
    }

    void defineClasses(Path template, int count) throws IOException, ClassNotFoundException {
        String bytes = new String(Files.readAllBytes(template), StandardCharsets.ISO_8859_1);
        for (int i = 1; i <= count; i++) {
            String name = String.format("Class%05d", i);
            byte[] renamed = bytes.replace("Class00000", name).getBytes(StandardCharsets.ISO_8859_1);
            defineClass(name, renamed, 0, renamed.length);
            defined.add(Class.forName(name, true, this));
        }
    }

    static void start(Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
    }

    static void tick() {
        for (long last = System.nanoTime(); ; ) {
            LockSupport.parkNanos(1_000_000);
            long now = System.nanoTime();
            longestGap.accumulateAndGet(now - last, Math::max);
            last = now;
        }
    }

    /** Leaves about a core free, so that a gap means a pause and not a wait for the processor. */
    static void allocate() {
        while (true) {
            for (long end = System.nanoTime() + 1_000_000; System.nanoTime() < end; ) garbage = new byte[256];
            LockSupport.parkNanos(1_000_000);
        }
    }
}
