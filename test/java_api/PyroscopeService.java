import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.pyroscope.PyroscopeAsyncProfiler;
import io.pyroscope.http.Format;
import io.pyroscope.javaagent.PyroscopeAgent;
import io.pyroscope.javaagent.Snapshot;
import io.pyroscope.javaagent.api.Exporter;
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
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.zip.GZIPInputStream;

/**
 * Runs Pyroscope's real agent against a receiver of its own. One context and one span stay set across the agent's
 * restarts. Of the uploads that sampled them, the Nth is saved as N.jfr and N.labels, or with the argument OTLP as
 * N.otlp. On a busy machine a round may be too short to have a sample.
 */
public class PyroscopeService {
    static final int UPLOADS = 2;
    static volatile int received;

    static void inRequest() {
        for (int round = 0; received < UPLOADS; round++) {
            if (round == 2000) throw new AssertionError("only " + received + " uploads had samples");
            Work.burn(10);
            java.util.concurrent.locks.LockSupport.parkNanos(30_000_000);
        }
    }

    public static void main(String[] args) {
        try {
            run(Format.valueOf(args[0]));
            System.exit(0);
        } catch (Exception | AssertionError failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    static void run(Format format) throws Exception {
        HttpServer receiver = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        receiver.createContext("/ingest", PyroscopeService::receive);
        receiver.start();
        String address = "http://127.0.0.1:" + receiver.getAddress().getPort();
        Config config = new Config.Builder().setServerAddress(address).setApplicationName("shop")
                .setProfilingAlloc(format == Format.JFR ? "1k" : "").setProfilingLock(format == Format.JFR ? "10ms" : "")
                .setFormat(format).setUploadInterval(Duration.ofSeconds(1)).build();
        Work.expect(config.serverAddress, address);
        PyroscopeAgent.Options.Builder options = new PyroscopeAgent.Options.Builder(config);
        if (format == Format.OTLP) options.setExporter(new OtlpSaver());
        PyroscopeAgent.start(options.build());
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
        long began;
        int state;
        do { // again if this thread was kept from looking until the timeout had passed
            began = System.nanoTime();
            profiler.execute("start,event=itimer,file=late.jfr,timeout=1");
            state = Recording.state();
        } while (state == Recording.STOPPED && System.nanoTime() - began > 1_000_000_000L);
        Work.expect(state, Recording.RUNNING);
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
        exchange.sendResponseHeaders(200, -1);
        exchange.close();
        if (!save(part(body, boundary, "jfr"), ".jfr")) return;
        JfrLabels.LabelsSnapshot snapshot = JfrLabels.LabelsSnapshot.parseFrom(part(body, boundary, "labels"));
        StringBuilder lines = new StringBuilder();
        snapshot.getStringsMap().forEach((id, text) -> lines.append("string " + id + " " + text + "\n"));
        snapshot.getContextsMap().forEach((id, context) -> context.getLabelsMap().forEach((key, value) -> lines.append(
                "context " + id + " " + snapshot.getStringsOrThrow(key) + "=" + snapshot.getStringsOrThrow(value) + "\n")));
        Files.write(Paths.get(received + ".labels"), lines.toString().getBytes(StandardCharsets.UTF_8));
        received++;
    }

    static final class OtlpSaver implements Exporter {
        @Override
        public void export(Snapshot snapshot) {
            if (save(snapshot.data, ".otlp")) received++;
        }

        @Override
        public void stop() {}
    }

    /** False if the profile never met the request. */
    static boolean save(byte[] profile, String extension) {
        if (!new String(profile, StandardCharsets.ISO_8859_1).contains("inRequest")) return false;
        try {
            Files.write(Paths.get(received + extension), profile);
            return true;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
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
