import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** Keeps the JDK's compiler at work, on a thread named "compiler". Usage: CompileLoop SECONDS */
public class CompileLoop implements Runnable {
    private static final int CLASSES = 20;
    private static final String TEMPLATE = String.join("\n",
            "import java.util.*;",
            "import java.util.function.*;",
            "import java.util.stream.*;",
            "class Unit%1$d<T extends Comparable<T>> implements Iterable<T> {",
            "    enum Kind { SMALL, LARGE }",
            "    private final Map<String, List<T>> groups = new TreeMap<>();",
            "    public Iterator<T> iterator() {",
            "        return groups.values().stream().flatMap(List::stream).sorted().iterator();",
            "    }",
            "    <R> Map<Kind, List<R>> split(Function<? super T, ? extends R> mapper) {",
            "        return groups.values().stream().flatMap(list -> list.stream()).collect(Collectors.groupingBy(",
            "                item -> item.hashCode() > %1$d ? Kind.LARGE : Kind.SMALL,",
            "                Collectors.mapping(mapper, Collectors.toList())));",
            "    }",
            "    String describe(Unit%2$d<T> other, String how) {",
            "        try (Scanner words = new Scanner(how)) {",
            "            switch (words.next()) {",
            "                case \"size\": return \"size \" + groups.size();",
            "                case \"other\": return other.split(Object::toString).toString();",
            "                default: for (T item : this) how += item; return how;",
            "            }",
            "        } catch (NoSuchElementException | IllegalStateException e) {",
            "            return new Supplier<String>() { public String get() { return e.toString(); } }.get();",
            "        }",
            "    }",
            "}");

    private final double seconds;
    private int compiled;

    private CompileLoop(double seconds) {
        this.seconds = seconds;
    }

    private static JavaFileObject source(int number) {
        URI name = URI.create("memory:///Unit" + number + ".java");
        return new SimpleJavaFileObject(name, JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return String.format(TEMPLATE, number, (number + 1) % CLASSES);
            }
        };
    }

    private static JavaFileManager discardingOutput(JavaFileManager files) {
        return new ForwardingJavaFileManager<JavaFileManager>(files) {
            @Override
            public JavaFileObject getJavaFileForOutput(
                    Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
                return new SimpleJavaFileObject(URI.create("memory:///" + name + kind.extension), kind) {
                    @Override
                    public OutputStream openOutputStream() {
                        return new ByteArrayOutputStream();
                    }
                };
            }
        };
    }

    @Override
    public void run() {
        long end = System.nanoTime() + (long) (seconds * 1e9);
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        JavaFileManager files = discardingOutput(compiler.getStandardFileManager(null, null, null));
        List<JavaFileObject> sources = new ArrayList<>();
        for (int number = 0; number < CLASSES; number++) sources.add(source(number));
        do {
            if (!compiler.getTask(null, files, null, null, null, sources).call()) System.exit(1);
            compiled += CLASSES;
        } while (System.nanoTime() < end);
    }

    public static void main(String[] args) throws InterruptedException {
        CompileLoop loop = new CompileLoop(Double.parseDouble(args[0]));
        Thread thread = new Thread(loop, "compiler");
        thread.start();
        thread.join();
        System.out.println("Compiled " + loop.compiled + " source files");
    }
}
