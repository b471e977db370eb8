import java.util.function.IntSupplier;

/** Scenes for `features` and `ttsp`. */
public class Notes {
    static volatile boolean done;

    static class One implements IntSupplier {
        @Override
        public int getAsInt() {
            return 1;
        }
    }

    static class Two implements IntSupplier {
        @Override
        public int getAsInt() {
            return 2;
        }
    }

    static class Three implements IntSupplier {
        @Override
        public int getAsInt() {
            return 3;
        }
    }

    static int sum(IntSupplier[] suppliers) {
        int sum = 0;
        for (IntSupplier supplier : suppliers) sum += supplier.getAsInt();
        return sum;
    }

    static void dispatch() {
        IntSupplier[] suppliers = new IntSupplier[300];
        for (int i = 0; i < suppliers.length; i++) suppliers[i] = i % 3 == 0 ? new One() : i % 3 == 1 ? new Two() : new Three();
        for (long end = Natives.cpuNanos() + 500_000_000; Natives.cpuNanos() < end; ) {
            for (int i = 0; i < 100; i++) Natives.sink += sum(suppliers);
        }
    }

    static long withoutPolls(int count) {
        long x = 1;
        for (int i = 0; i < count; i++) x = x * 31 + (x >>> 7) + i;
        return x;
    }

    static void safepoints() throws InterruptedException {
        for (int i = 0; i < 30_000; i++) Natives.sink += withoutPolls(100);
        Thread worker = Natives.start("worker", () -> {
            while (!done) {
                Natives.sink += withoutPolls(20_000_000);
                Natives.spin(10);
            }
        });
        for (int i = 0; i < 20; i++) {
            Thread.sleep(17);
            Thread.getAllStackTraces();
        }
        done = true;
        worker.join();
    }

    public static void main(String[] args) throws Exception {
        Notes.class.getDeclaredMethod(args[0]).invoke(null);
    }
}
