import com.datadoghq.profiler.ContextSetter;
import com.datadoghq.profiler.JavaProfiler;
import java.util.Collections;

/** Computes within a span and then outside it, under Datadog's profiler: {@code WithDatadog RECORDING}. */
public class WithDatadog {
    public static void main(String[] arguments) throws Exception {
        JavaProfiler profiler = JavaProfiler.getInstance();
        profiler.execute("start,cpu=2ms,wall=10ms,memory=65536:a,attributes=tenant,jfr,file=" + arguments[0]);
        profiler.addThread();
        ContextSetter tags = new ContextSetter(profiler, Collections.singletonList("tenant"));
        profiler.setContext(0xabc, 0xdef);
        tags.setContextValue("tenant", "acme");
        Workload.main(new String[] {"300", "compute"});
        profiler.recordTraceRoot(0xdef, "/cart", "request", 100);
        profiler.clearContext();
        tags.clearContextValue("tenant");
        Workload.main(new String[] {"0", "allocate"});
        profiler.stop();
    }
}
