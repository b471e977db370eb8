import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Runs CompileLoop for so many seconds. Prints the peak of resident memory in KiB, and the recorder's CPU time in ns. */
public class Footprint {
    private static String recorderNanos() throws IOException {
        for (File task : new File("/proc/self/task").listFiles()) {
            try {
                if (Files.readString(task.toPath().resolve("comm")).startsWith("Contrail writer")) {
                    return Files.readString(task.toPath().resolve("schedstat")).split(" ")[0];
                }
            } catch (NoSuchFileException ended) {
                continue;
            }
        }
        return "0";
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        CompileLoop.main(args);
        String peak = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmHWM")).findFirst().orElseThrow();
        System.out.println(peak.replaceAll("\\D", "") + " " + recorderNanos());
    }
}
