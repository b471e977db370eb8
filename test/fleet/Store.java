import contrail.Context;
import contrail.Profiler;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Two threads serve labelled requests until the input ends. Each line of it is a command for the profiler. */
public class Store {
    static final int REQUESTS_BEFORE_OPENING = 40; // so that each endpoint has samples of every kind
    static final Object TILL = new Object();
    static final int ORDER = Profiler.createUserJfrKey("order");
    static volatile Object sink;

    static void serve() {
        long value = 1;
        for (int i = 0; i < 1_000_000; i++) value = value * 31 + i;
        synchronized (TILL) {
            LockSupport.parkNanos(3_000_000);
        }
        sink = new long[20_000 + (int) (value & 1)];
        Profiler.emitUserJfr(ORDER, null);
    }

    @SuppressWarnings("try")
    static void work(String endpoint, CountDownLatch warm) {
        for (long served = 1; ; served++) {
            try (Context.Scope scope = Context.of("endpoint", endpoint).enter()) {
                serve();
            }
            if (served == REQUESTS_BEFORE_OPENING) warm.countDown();
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        CountDownLatch warm = new CountDownLatch(2);
        for (String endpoint : new String[] {"/cart", "/pay"}) {
            Thread worker = new Thread(() -> work(endpoint, warm), "till-" + endpoint.length());
            worker.setDaemon(true);
            worker.start();
        }
        warm.await();
        System.out.println("open");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = input.readLine()) != null;) System.out.println(Profiler.execute(line) + "done");
    }
}
