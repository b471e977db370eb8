import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

/** Programs about threads. Those that measure print "NAME NANOSECONDS" lines of CPU time. */
public class Threads {
    static Thread measured(String name, double millis) {
        return Natives.start(name, () -> {
            Natives.spin(millis);
            System.out.println(name + " " + Natives.cpuNanos());
        });
    }

    static void split() throws InterruptedException {
        Thread heavy = measured("heavy", 1200);
        measured("light", 600).join();
        heavy.join();
    }

    static void brief() throws InterruptedException {
        AtomicLong total = new AtomicLong();
        Natives.spin(30);
        for (int i = 0; i < 800; i++) {
            Natives.start("brief", () -> {
                Natives.spin(2);
                total.addAndGet(Natives.cpuNanos());
            }).join();
        }
        System.out.println("brief " + total);
    }

    static void everyKind() {
        Natives.load();
        List<long[]> kept = new ArrayList<>();
        for (int i = 0; i < 500_000; i++) kept.add(new long[4]);
        for (int i = 0; i < 5; i++) System.gc();
        Natives.spinOnNativeThread(400_000);
        Natives.sink = kept.size();
    }

    static int openAll() throws IOException {
        List<FileInputStream> files = new ArrayList<>();
        try {
            while (true) files.add(new FileInputStream("/dev/null"));
        } catch (IOException full) {
            for (FileInputStream file : files) file.close();
            return files.size();
        }
    }

    /** Many idle threads, and then two busy ones. */
    static void crowd() throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        for (int i = 0; i < 400; i++) {
            Natives.start("idle", () -> {
                try {
                    done.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            });
        }
        split();
        System.out.println("files " + openAll());
        done.countDown();
    }

    static String longName(int task) {
        return "worker for the order of customer n\u00b0 " + task + " \ud83d\uded2 in the checkout pool";
    }

    /** Each name goes with a context id, so that a sample shows whether it has the right one. */
    static void rename() throws InterruptedException {
        Natives.load();
        Natives.start("unnamed", () -> {
            for (int task = 1; task <= 30; task++) {
                Thread.currentThread().setName(longName(task));
                Natives.setContextId(task);
                Natives.spin(40);
            }
            Natives.setContextId(0);
        }).join();
    }

    static void renameOther() throws InterruptedException {
        CountDownLatch begun = new CountDownLatch(1);
        Thread worker = Natives.start("before", () -> {
            Natives.spin(100);
            begun.countDown();
            Natives.spin(1200);
        });
        begun.await();
        worker.setName("after \ud83d");
        worker.join();
    }

    static void pool() throws InterruptedException {
        Natives.load();
        for (int i = 1; i <= 3; i++) {
            long id = i == 3 ? 239 : 0;
            Natives.start("shop-worker-" + i, () -> {
                Natives.setContextId(id);
                Natives.spin(100);
            }).join();
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "split": split(); break;
            case "brief": brief(); break;
            case "everyKind": everyKind(); break;
            case "crowd": crowd(); break;
            case "rename": rename(); break;
            case "renameOther": renameOther(); break;
            case "pool": pool(); break;
            default: throw new IllegalArgumentException(args[0]);
        }
    }
}
