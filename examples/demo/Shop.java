import contrail.Context;
import contrail.Profiler;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.Deflater;

/** A small shop that labels each request, and now and then reloads its catalogue. Usage: Shop SECONDS */
public class Shop {
    private static final String[] ENDPOINTS = {"/cart", "/cart", "/cart", "/cart", "/search", "/search", "/export"};
    private static final String[] TENANTS = {"acme", "acme", "acme", "globex", "initech"};
    private static final int RELOAD = Profiler.createUserJfrKey("catalogue reload");
    private static final int REQUEST_GAP_MILLIS = 4, REQUESTS_PER_RELOAD = 700;

    private final LongAdder bytesSent = new LongAdder();
    private volatile List<String> catalogue = load(2000);

    private static List<String> load(int size) {
        return IntStream.range(0, size)
                .mapToObj(id -> String.format("item-%d colour-%d size-%d", id * 7919L % size, id % 12, id % 5))
                .sorted()
                .collect(Collectors.toList());
    }

    private String cart() {
        BigDecimal total = BigDecimal.ZERO;
        for (String item : catalogue) {
            BigDecimal price = new BigDecimal(item.length() + ".99");
            total = total.add(price.divide(BigDecimal.valueOf(1.19), 2, RoundingMode.HALF_EVEN));
        }
        return total.toPlainString();
    }

    private String search() {
        Pattern query = Pattern.compile("(\\w+)-\\d*" + ThreadLocalRandom.current().nextInt(10) + " size-[12]");
        return catalogue.stream()
                .filter(query.asPredicate())
                .sorted(Comparator.comparingInt(String::hashCode))
                .collect(Collectors.joining("\n"));
    }

    private String export() {
        byte[] text = String.join("\n", catalogue).getBytes(StandardCharsets.UTF_8);
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        int size = deflater.deflate(new byte[text.length]);
        deflater.end();
        return size + " bytes";
    }

    private void serve(String endpoint) {
        String body = endpoint.equals("/cart") ? cart() : endpoint.equals("/search") ? search() : export();
        bytesSent.add(body.length());
    }

    private void reload() {
        Profiler.emitUserJfr(RELOAD, "the price list changed".getBytes(StandardCharsets.UTF_8));
        catalogue = load(150000).stream().limit(catalogue.size()).collect(Collectors.toList());
    }

    private static ExecutorService pool(String name, int size) {
        AtomicInteger threads = new AtomicInteger();
        return Executors.newFixedThreadPool(size, task -> new Thread(task, name + "-" + threads.incrementAndGet()));
    }

    private static String anyOf(String[] choices) {
        return choices[ThreadLocalRandom.current().nextInt(choices.length)];
    }

    public static void main(String[] args) throws InterruptedException {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        Shop shop = new Shop();
        ExecutorService http = pool("http", 4), jobs = pool("jobs", 1);
        for (int request = 1; System.nanoTime() < end; request++) {
            String endpoint = anyOf(ENDPOINTS);
            http.execute(Context.of("endpoint", endpoint, "tenant", anyOf(TENANTS)).wrap(() -> shop.serve(endpoint)));
            if (request % REQUESTS_PER_RELOAD == 0) jobs.execute(Context.of("endpoint", "/reload").wrap(shop::reload));
            Thread.sleep(REQUEST_GAP_MILLIS);
        }
        http.shutdown();
        jobs.shutdown();
        http.awaitTermination(1, TimeUnit.MINUTES);
        System.out.println("Sent " + shop.bytesSent + " bytes");
    }
}
