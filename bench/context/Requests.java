package context;

import contrail.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Makes a context for each of ten million requests. Prints the nanoseconds of one, and the MiB by which resident memory
 * grew after the first fifth. With a heap that is fixed and touched in advance, that growth is the agent's.
 */
public class Requests {
    private static final int REQUESTS = 10_000_000;

    private static double residentMib() throws IOException {
        String line = Files.readAllLines(Paths.get("/proc/self/status")).stream()
                .filter(field -> field.startsWith("VmRSS:")).findFirst().get();
        return Long.parseLong(line.replaceAll("\\D", "")) / 1024.0;
    }

    public static void main(String[] args) throws IOException {
        double early = 0;
        long start = System.nanoTime();
        for (int i = 0; i < REQUESTS; i++) {
            Context.of("endpoint", "/cart", "request", Integer.toString(i)).enter().close();
            if (i == REQUESTS / 5) early = residentMib();
        }
        System.out.println((System.nanoTime() - start) / REQUESTS + " " + (residentMib() - early));
    }
}
