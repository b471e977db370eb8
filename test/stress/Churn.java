import contrail.Profiler;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;

/** Each scene does one thing many times, and those that could leak print how many bytes the process grew by. */
public final class Churn {
    private static final String START = "start,loglevel=error,file=out.jfr,all,interval=200us";
    private static final int METHODS = 1000;

    private Churn() {}

    private interface Step {
        void take() throws Exception;
    }

    /** The least of some looks, since the compilers hold memory for a moment. */
    private static long heldAfter(int count, Step step) throws Exception {
        long least = Long.MAX_VALUE;
        for (int i = 1; i <= count; i++) {
            step.take();
            if (i % (count / 10) != 0) continue;
            Profiler.execute("dump"); // so that the recorder has read the symbols that it needs
            System.gc();
            long held = Mischief.mallocBytes();
            for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
                if (pool.getType() == MemoryType.NON_HEAP) held += pool.getUsage().getUsed();
            }
            if (i > count / 2) least = Math.min(least, held);
        }
        return least;
    }

    private static void printGrowth(int count, Step step) throws Exception {
        long before = heldAfter(count / 5, step);
        System.out.println("grown " + (heldAfter(count, step) - before));
    }

    /** Its methods are native, so that they need no code. */
    private static byte[] wideClass() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeLong(0xcafebabe_0000_0034L);
        out.writeShort(6 + METHODS);
        out.write(new byte[] {7, 0, 3, 7, 0, 4});
        for (int i = -3; i < METHODS; i++) {
            out.writeByte(1);
            out.writeUTF(i == -3 ? "Wide" : i == -2 ? "java/lang/Object" : i == -1 ? "()V" : "method" + i);
        }
        for (int value : new int[] {1, 1, 2, 0, 0, METHODS}) out.writeShort(value);
        for (int i = 0; i < METHODS; i++) {
            for (int value : new int[] {0x108, 6 + i, 5, 0}) out.writeShort(value);
        }
        out.writeShort(0);
        return bytes.toByteArray();
    }

    private static void classes() throws Exception {
        byte[] bytes = wideClass();
        Profiler.execute(START);
        printGrowth(2000, () -> new Stress.Loader().define(bytes).getConstructors());
    }

    private static void rounds() throws Exception {
        Thread parker = new Thread(() -> {
            while (true) LockSupport.parkNanos(1_000_000);
        });
        parker.setDaemon(true);
        parker.start();
        printGrowth(300, () -> {
            Profiler.execute(START);
            Profiler.execute("dump");
            Profiler.execute("stop");
        });
    }

    private static void redefine(String folder) throws IOException {
        String old = new String(Files.readAllBytes(Paths.get(folder, "Shape000000.class")), StandardCharsets.ISO_8859_1);
        byte[] changed = old.replace("a wrong sum", "another sum").getBytes(StandardCharsets.ISO_8859_1);
        Profiler.execute("start,loglevel=error,file=out.jfr,interval=1ms");
        new Shape000000(() -> {
            Mischief.redefine(Shape000000.class, changed);
            Profiler.setContextId(1);
        }, 1_000_000).run();
        Profiler.setContextId(0);
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("classes")) classes();
        else if (args[0].equals("rounds")) rounds();
        else redefine(args[1]);
    }
}
