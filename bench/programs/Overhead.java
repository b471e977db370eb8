import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Compares two JVMs that run the same program at the same time on one core, so that the machine's noise strikes both
 * alike. One is profiled and the other is not. Two JVMs differ by more than a profiler costs, since each compiles in
 * its own way, so they then swap roles, and a round is the mean of both turns.
 *
 * <p>Usage: Overhead PROGRAM LIBRARY SCRATCH CORE WARM_UP_SECONDS ROUNDS OPTIONS..., where the options "off" are the
 * control. Prints a line for each round and set of options: the options, the percent added to the CPU time for a
 * request, the percent added to the 99th percentile of its time, the percent that the profiler says it cost, and the
 * percent of the core that the two JVMs had.
 */
public class Overhead {
    private static final long SETTLING_MS = 1500, WINDOW_MS = 2500;

    /** The probes for requests make the JVM compile the server again, after each start and each stop. */
    private static final long RECOMPILING_MS = 30_000;

    private static final Pattern OWN_COST = Pattern.compile("overhead_cpu_ns_total (\\d+)");

    private static final class Jvm {
        final Process process;
        final PrintStream commands;
        final BufferedReader answers;
        final Path file;

        Jvm(String program, String library, Path scratch) throws IOException {
            file = Files.createDirectories(scratch).resolve("out.jfr");
            process = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xms512m",
                    "-Xmx512m", "-Xmn128m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-XX:-UseDynamicNumberOfCompilerThreads",
                    "-Djava.io.tmpdir=" + scratch, "-cp", System.getProperty("java.class.path"), "Side", program, library)
                    .redirectError(ProcessBuilder.Redirect.INHERIT).start();
            commands = new PrintStream(process.getOutputStream(), true);
            answers = new BufferedReader(new InputStreamReader(process.getInputStream()));
        }

        String answer() throws IOException {
            String line = answers.readLine();
            if (line == null) throw new IOException("A JVM under measurement has ended");
            return line;
        }

        String ask(String command) throws IOException {
            commands.println(command);
            return answer();
        }

        void start(String options) throws IOException {
            ask("start,quiet,loglevel=error," + options + ",file=" + file);
        }

        /** In nanoseconds, or 0 if the profiler does not say. */
        long ownCost() throws IOException {
            Matcher matcher = OWN_COST.matcher(ask("metrics"));
            return matcher.find() ? Long.parseLong(matcher.group(1)) : 0;
        }

        long cpuMillis() {
            return process.info().totalCpuDuration().orElseThrow().toMillis();
        }

        void pin(String core) throws IOException, InterruptedException {
            // It fails if a thread ends meanwhile.
            for (int tries = 0; tries < 5; tries++) {
                if (new ProcessBuilder("taskset", "-apc", core, "" + process.pid())
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD).start().waitFor() == 0) return;
            }
            throw new IOException("Could not move a JVM to core " + core);
        }
    }

    private record Work(double cpuPerRequest, double p99, double cpu) {
        static Work parse(String line) {
            String[] words = line.split(" ");
            return new Work(Double.parseDouble(words[0]), Double.parseDouble(words[1]), Double.parseDouble(words[2]));
        }
    }

    /** The first two are logarithms of ratios. */
    private record Added(double cpu, double p99, double stated, double coreShare) { }

    private static List<Work> work(Jvm first, Jvm second, long milliseconds) throws IOException {
        first.commands.println("work " + milliseconds);
        second.commands.println("work " + milliseconds);
        return List.of(Work.parse(first.answer()), Work.parse(second.answer()));
    }

    /** Busy threads would leave the JIT compilers little of the cores, so the work pauses until those are idle. */
    private static void warmUp(Jvm first, Jvm second, long seconds) throws IOException, InterruptedException {
        for (long end = System.nanoTime() + seconds * 1_000_000_000; System.nanoTime() < end; ) {
            work(first, second, 1000);
            long before, after = first.cpuMillis() + second.cpuMillis();
            do {
                Thread.sleep(50);
                before = after;
                after = first.cpuMillis() + second.cpuMillis();
            } while (after - before > 10 && System.nanoTime() < end);
        }
    }

    private static Added turn(Jvm profiled, Jvm plain, String options) throws IOException {
        boolean isOn = !options.equals("off");
        if (isOn) profiled.start(options);
        work(profiled, plain, options.startsWith("requests") ? RECOMPILING_MS : SETTLING_MS);
        long costBefore = isOn ? profiled.ownCost() : 0;
        List<Work> both = work(profiled, plain, WINDOW_MS);
        long cost = isOn ? profiled.ownCost() - costBefore : 0;
        if (isOn) profiled.ask("stop");
        Work with = both.get(0), without = both.get(1);
        return new Added(Math.log(with.cpuPerRequest / without.cpuPerRequest), Math.log(with.p99 / without.p99),
                cost / with.cpu, (with.cpu + without.cpu) / 1e6 / WINDOW_MS);
    }

    public static void main(String[] args) throws Exception {
        List<String> optionSets = List.of(args).subList(6, args.length);
        Jvm[] jvms = {new Jvm(args[0], args[1], Path.of(args[2], "a")), new Jvm(args[0], args[1], Path.of(args[2], "b"))};
        // What a profiler does only once in a process, such as changing a class, must come before the warm-up.
        for (String options : optionSets) {
            if (options.equals("off")) continue;
            for (Jvm jvm : jvms) jvm.start(options);
            work(jvms[0], jvms[1], 1000);
            for (Jvm jvm : jvms) jvm.ask("stop");
        }
        warmUp(jvms[0], jvms[1], Long.parseLong(args[4]));
        for (Jvm jvm : jvms) jvm.pin(args[3]);

        for (int round = 0; round < Integer.parseInt(args[5]); round++) {
            // Each goes first as often as last, so that a drift between the two cancels.
            Jvm first = jvms[round % 2], second = jvms[1 - round % 2];
            for (String options : optionSets) {
                Added one = turn(first, second, options), other = turn(second, first, options);
                if (options.startsWith("requests")) work(first, second, RECOMPILING_MS);
                System.out.println(options + " " + 100 * Math.expm1((one.cpu + other.cpu) / 2) + " "
                        + 100 * Math.expm1((one.p99 + other.p99) / 2) + " " + 100 * (one.stated + other.stated) / 2 + " "
                        + 100 * (one.coreShare + other.coreShare) / 2);
            }
        }
        for (Jvm jvm : jvms) jvm.commands.close();
        for (Jvm jvm : jvms) jvm.process.waitFor();
    }
}
