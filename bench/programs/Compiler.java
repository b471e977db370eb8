import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** javac, on one of the benchmarks' own sources. */
class Compiler implements Program {
    private static final String SOURCE = "bench/sample/SampleCost.java";

    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final ThreadLocal<StandardJavaFileManager> files =
            ThreadLocal.withInitial(() -> compiler.getStandardFileManager(null, null, null));
    private final Path scratch;

    Compiler(Path scratch) {
        this.scratch = scratch;
    }

    @Override
    public void serve(int request) throws Exception {
        Path classes = Files.createDirectories(scratch.resolve(Thread.currentThread().getName()));
        List<String> options = List.of("-proc:none", "-cp", classes.toString(), "-d", classes.toString());
        if (!compiler.getTask(null, files.get(), null, options, null, files.get().getJavaFileObjects(SOURCE)).call()) {
            throw new IllegalStateException("Could not compile " + SOURCE);
        }
    }
}
