import io.pyroscope.PyroscopeAsyncProfiler;
import io.pyroscope.labels.pb.JfrLabels;
import io.pyroscope.labels.v2.LabelsSet;
import io.pyroscope.labels.v2.Pyroscope;
import io.pyroscope.labels.v2.ScopedContext;
import io.pyroscope.vendor.one.profiler.AsyncProfiler;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;

/**
 * {@code WithPyroscope record RECORDING LABELS} works under labels and a span, with Grafana's fork of async-profiler.
 * {@code WithPyroscope print LABELS} prints a LabelsSnapshot as Pyroscope's own classes read it.
 */
public class WithPyroscope {
    static void record(String recording, String labels) throws Exception {
        AsyncProfiler profiler = PyroscopeAsyncProfiler.getAsyncProfiler();
        ScopedContext.ENABLED.set(true);
        profiler.execute("start,event=itimer,interval=4ms,alloc=64k,file=" + recording);
        profiler.setTracingContext(0xabc, Pyroscope.LabelsWrapper.registerConstant("checkout"));
        profiler.setTraceId(1, 2);
        Pyroscope.LabelsWrapper.run(new LabelsSet("tenant", "acme"), () -> Workload.work(300, Workload::compute));
        profiler.setTracingContext(0, 0);
        profiler.setTraceId(0, 0);
        Pyroscope.LabelsWrapper.run(new LabelsSet("tenant", "globex"), Workload::allocate);
        profiler.stop();
        Files.write(Paths.get(labels), Pyroscope.LabelsWrapper.dump().toByteArray());
    }

    static void print(String labels) throws Exception {
        JfrLabels.LabelsSnapshot snapshot = JfrLabels.LabelsSnapshot.parseFrom(Files.readAllBytes(Paths.get(labels)));
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        Map<Long, String> strings = snapshot.getStringsMap();
        snapshot.getContextsMap().forEach((id, context) -> context.getLabelsMap().forEach(
                (key, value) -> out.println(id + " " + strings.get(key) + "=" + strings.get(value))));
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("record")) record(arguments[1], arguments[2]);
        else print(arguments[1]);
    }
}
