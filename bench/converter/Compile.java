import java.io.File;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/** Compiles a source again and again until a recording is large enough: {@code Compile SOURCE CLASSES RECORDING BYTES}. */
public class Compile {
    static long sizeOf(File file) {
        File[] children = file.listFiles();
        if (children == null) return file.length();
        long size = 0;
        for (File child : children) size += sizeOf(child);
        return size;
    }

    public static void main(String[] arguments) {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        File recording = new File(arguments[2]);
        while (sizeOf(recording) < Long.parseLong(arguments[3])) {
            if (compiler.run(null, null, null, "-d", arguments[1], arguments[0]) != 0) System.exit(1);
        }
    }
}
