import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** An HTTP service that knows of neither Contrail nor OpenTelemetry. It calls itself once for each trace id given. */
public class Checkout {
    static volatile long sink;

    // A count of steps, since a virtual thread has no CPU clock.
    static void spin() {
        long value = sink;
        for (int i = 0; i < 100_000_000; i++) value = value * 31 + (value >>> 7);
        sink = value;
    }

    static void onHandler() {
        spin();
    }

    static void onPool() {
        spin();
    }

    static void onVirtualThread() {
        spin();
    }

    static void afterwards() {
        spin();
    }

    static ExecutorService virtualThreads() throws ReflectiveOperationException {
        if (Double.parseDouble(System.getProperty("java.specification.version")) < 21) return null;
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    }

    public static void main(String[] traceIds) throws Exception {
        ExecutorService handler = Executors.newSingleThreadExecutor();
        ExecutorService pool = Executors.newSingleThreadExecutor();
        ExecutorService virtual = virtualThreads();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.setExecutor(handler);
        server.createContext("/checkout", exchange -> {
            try {
                onHandler();
                pool.submit(Checkout::onPool).get();
                if (virtual != null) virtual.submit(Checkout::onVirtualThread).get();
            } catch (InterruptedException | ExecutionException e) {
                throw new IOException(e);
            }
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
        URI address = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/checkout");
        for (String traceId : traceIds) {
            HttpURLConnection connection = (HttpURLConnection) address.toURL().openConnection();
            connection.setRequestProperty("traceparent", "00-" + traceId + "-00f067aa0ba902b7-01");
            if (connection.getResponseCode() != 204) throw new AssertionError(connection.getResponseMessage());
        }
        handler.submit(Checkout::afterwards).get();
        pool.submit(Checkout::afterwards).get();
        System.exit(0);
    }
}
