import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.pyroscope.PyroscopeAsyncProfiler;
import io.pyroscope.http.Format;
import io.pyroscope.javaagent.PyroscopeAgent;
import io.pyroscope.javaagent.config.Config;
import io.pyroscope.labels.pb.JfrLabels;
import io.pyroscope.labels.v2.LabelsSet;
import io.pyroscope.labels.v2.Pyroscope;
import io.pyroscope.vendor.one.profiler.AsyncProfiler;
import io.pyroscope.vendor.one.profiler.Recording;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.zip.GZIPInputStream;

/**
 * Runs Pyroscope's real agent against a receiver of its own, which saves upload N as N.jfr and N.labels. One context
 * and one span stay set across the agent's restarts.
 */
public class PyroscopeService {
    static final int UPLOADS = 3;
    static volatile int received;

    static void inRequest() {
        while (received < UPLOADS) {
            Work.burn(10);
            java.util.concurrent.locks.LockSupport.parkNanos(30_000_000);
        }
    }

    public static void main(String[] args) {
        try {
            run();
            System.exit(0);
        } catch (Exception | AssertionError failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    static void run() throws Exception {
        HttpServer receiver = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        receiver.createContext("/ingest", PyroscopeService::receive);
        receiver.start();
        String address = "http://127.0.0.1:" + receiver.getAddress().getPort();
        Config config = new Config.Builder().setServerAddress(address).setApplicationName("shop")
                .setFormat(Format.JFR).setUploadInterval(Duration.ofSeconds(1)).build();
        Work.expect(config.serverAddress, address);
        PyroscopeAgent.start(config);
        Work.expect(PyroscopeAgent.isStarted(), true);

        AsyncProfiler profiler = PyroscopeAsyncProfiler.getAsyncProfiler();
        profiler.setTraceId(11, -12);
        profiler.setTracingContext(13, Pyroscope.LabelsWrapper.registerConstant("GET /cart"));
        Pyroscope.LabelsWrapper.run(new LabelsSet("endpoint", "/cart"), PyroscopeService::inRequest);
        PyroscopeAgent.stop();
        afterTimeout(profiler);
    }

    /** The agent ends its profiling for good if a late stop fails in any other words. */
    static void afterTimeout(AsyncProfiler profiler) throws Exception {
        profiler.execute("start,event=itimer,file=late.jfr,timeout=1");
        Work.expect(Recording.state(), Recording.RUNNING);
        for (int i = 0; i < 2000 && Recording.state() == Recording.RUNNING; i++) Thread.sleep(10);
        Work.expect(Recording.state(), Recording.STOPPED);
        try {
            profiler.stop();
        } catch (IllegalStateException stopped) {
            Work.expect(stopped.getMessage(), "Profiler is not active");
        }
    }

    static void receive(HttpExchange exchange) throws IOException {
        String boundary = "\r\n--" + exchange.getRequestHeaders().getFirst("Content-Type").split("boundary=")[1];
        String body = new String(readAll(exchange.getRequestBody()), StandardCharsets.ISO_8859_1);
        Files.write(Paths.get(received + ".jfr"), part(body, boundary, "jfr"));
        JfrLabels.LabelsSnapshot snapshot = JfrLabels.LabelsSnapshot.parseFrom(part(body, boundary, "labels"));
        StringBuilder lines = new StringBuilder();
        snapshot.getStringsMap().forEach((id, text) -> lines.append("string " + id + " " + text + "\n"));
        snapshot.getContextsMap().forEach((id, context) -> context.getLabelsMap().forEach((key, value) -> lines.append(
                "context " + id + " " + snapshot.getStringsOrThrow(key) + "=" + snapshot.getStringsOrThrow(value) + "\n")));
        Files.write(Paths.get(received + ".labels"), lines.toString().getBytes(StandardCharsets.UTF_8));
        exchange.sendResponseHeaders(200, -1);
        exchange.close();
        received++;
    }

    static byte[] part(String body, String boundary, String name) throws IOException {
        int header = body.indexOf("; name=\"" + name + "\"");
        if (header < 0) return new byte[0];
        int start = body.indexOf("\r\n\r\n", header) + 4;
        byte[] bytes = body.substring(start, body.indexOf(boundary, start)).getBytes(StandardCharsets.ISO_8859_1);
        boolean isGzip = bytes.length > 1 && bytes[0] == 0x1f && bytes[1] == (byte) 0x8b;
        return isGzip ? readAll(new GZIPInputStream(new ByteArrayInputStream(bytes))) : bytes;
    }

    static byte[] readAll(InputStream in) throws IOException {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        byte[] block = new byte[8192];
        for (int count; (count = in.read(block)) > 0; ) all.write(block, 0, count);
        return all.toByteArray();
    }
}
