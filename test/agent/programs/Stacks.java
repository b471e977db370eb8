import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.math.BigInteger;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.MessageDigest;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.function.IntSupplier;
import java.util.zip.CRC32;

/** Programs with stacks of a known shape. The argument names one. */
public class Stacks {
    static void readZeros() {
        byte[] block = new byte[1 << 20];
        try (InputStream in = new FileInputStream("/dev/zero")) {
            for (long end = Natives.cpuNanos() + 200_000_000; Natives.cpuNanos() < end; ) in.read(block);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    static class Upcall implements Runnable {
        @Override
        public void run() {
            readZeros();
            Natives.spinInCpp(200_000);
        }
    }

    static void mixed() {
        Natives.load();
        Natives.spinInCpp(50_000); // the library's first moments
        Natives.callBack(new Upcall());
        Natives.callBackOnNativeThread(new Upcall());
    }

    static void recurse(int depth) {
        if (depth == 0) Natives.spin(150);
        else recurse(depth - 1);
    }

    static void shallow() {
        recurse(5);
    }

    public static class Doomed implements Runnable {
        @Override
        public void run() {
            long x = 1;
            for (int i = 0; i < 3_000_000; i++) x = x * 31 + (x >>> 7);
            if (x == 0) throw new AssertionError();
        }
    }

    static WeakReference<Object> runDoomed() throws Exception {
        URL[] path = {Stacks.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            Object doomed = loader.loadClass("Stacks$Doomed").getDeclaredConstructor().newInstance();
            Natives.setContextId(1);
            ((Runnable) doomed).run();
            Natives.setContextId(0);
            return new WeakReference<>(loader);
        }
    }

    static void unload() throws Exception {
        Natives.load();
        int unloaded = 0;
        // A method that waits for the compiler keeps its class.
        for (int i = 0; unloaded < 30 && i < 600; i++) {
            WeakReference<Object> loader = runDoomed();
            System.gc();
            if (loader.get() == null) unloaded++;
        }
        System.out.println(unloaded);
    }

    static void marker(Callable<?> work) throws Exception {
        for (long end = Natives.cpuNanos() + 250_000_000; Natives.cpuNanos() < end; ) {
            for (int i = 0; i < 20; i++) work.call();
        }
    }

    static int tiny(int depth) {
        return depth == 0 ? 1 : tiny(depth - 1) + 1;
    }

    static int toss(int depth) {
        if (depth == 0) throw new IllegalStateException();
        return toss(depth - 1) + 1;
    }

    /** Code that spends its time in stubs, adapters, prologues and epilogues. */
    static void awkward() throws Exception {
        BigInteger big = new BigInteger(512, new Random(1)).setBit(0);
        byte[] bytes = new byte[16384];
        Object[] objects = new Object[4096];
        MessageDigest sha = MessageDigest.getInstance("SHA-256");
        MessageDigest longSha = MessageDigest.getInstance("SHA-512");
        IntSupplier[] suppliers = {() -> 1, () -> 2, () -> 3, () -> 4, () -> 5};
        marker(() -> tiny(500));
        marker(() -> big.modPow(big, big.add(BigInteger.TEN)));
        marker(() -> longSha.digest(bytes).length + sha.digest(bytes).length);
        marker(() -> {
            CRC32 crc = new CRC32();
            crc.update(bytes);
            System.arraycopy(bytes, 0, bytes, 1, bytes.length - 1);
            System.arraycopy(objects, 0, objects, 1, objects.length - 1);
            return crc;
        });
        marker(() -> {
            long sum = 0;
            for (int i = 0; i < 2000; i++) sum += suppliers[i % 5].getAsInt() + (i % 50 == 0 ? System.nanoTime() : 0);
            return sum + Math.sin(sum) + Math.pow(sum, 0.3) + Math.log(sum);
        });
        marker(() -> {
            try {
                return toss(30);
            } catch (IllegalStateException e) {
                return e;
            }
        });
    }

    static Object direct;

    static void allocateDirect() {
        direct = java.nio.ByteBuffer.allocateDirect(3 << 20);
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "mixed": mixed(); break;
            case "direct": allocateDirect(); break;
            case "unload": unload(); break;
            case "awkward": awkward(); break;
            case "misled":
                Natives.load();
                for (int left = 20_000; left >= 0; left--) Natives.mislead(left == 0);
                break;
            case "deep":
                shallow();
                recurse(100);
                break;
            default: throw new IllegalArgumentException(args[0]);
        }
    }
}
