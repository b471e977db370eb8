import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.time.Instant;
import java.util.IdentityHashMap;
import java.util.Map;
import jdk.jfr.ValueDescriptor;
import jdk.jfr.consumer.RecordedClass;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedMethod;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** Prints what the JDK's reader finds in a recording, as lines of tab-separated fields, for recording.cpp. */
public class DumpRecording {
    private static final PrintStream OUT = new PrintStream(new BufferedOutputStream(System.out, 1 << 16));
    private static final Map<RecordedStackTrace, Integer> STACKS = new IdentityHashMap<>();

    private static void put(StringBuilder line, Object value) {
        line.append('\t');
        putBytes(line, String.valueOf(value).getBytes(StandardCharsets.UTF_8));
    }

    private static void putBytes(StringBuilder line, byte[] bytes) {
        for (byte b : bytes) {
            if (b < ' ' || b == '%') {
                line.append('%').append(Character.forDigit(b >> 4 & 15, 16)).append(Character.forDigit(b & 15, 16));
            } else {
                line.append((char) b);
            }
        }
    }

    private static int stackNumber(RecordedStackTrace stack) {
        Integer known = STACKS.get(stack);
        if (known != null) return known;
        StringBuilder line = new StringBuilder("stack");
        put(line, stack.isTruncated());
        for (RecordedFrame frame : stack.getFrames()) {
            RecordedMethod method = frame.getMethod();
            Object[] fields = {method.getType().getName(), method.getName(), method.getDescriptor(),
                frame.getLineNumber(), frame.getBytecodeIndex(), frame.getType()};
            for (Object field : fields) put(line, field);
        }
        OUT.println(line);
        STACKS.put(stack, STACKS.size());
        return STACKS.size() - 1;
    }

    private static void putField(StringBuilder line, String name, Object value) {
        if (value instanceof RecordedStackTrace) {
            putField(line, name, stackNumber((RecordedStackTrace) value));
        } else if (value instanceof RecordedThread) {
            RecordedThread thread = (RecordedThread) value;
            putField(line, "thread", thread.getOSName());
            putField(line, "javaName", thread.getJavaName());
            putField(line, "javaId", thread.getLong("javaThreadId"));
            putField(line, "tid", thread.getLong("osThreadId"));
        } else if (value instanceof RecordedClass) {
            putField(line, name, ((RecordedClass) value).getName());
        } else if (name.equals("data") && value != null) {
            put(line, name);
            putBytes(line.append('\t'), ((String) value).getBytes(StandardCharsets.ISO_8859_1));
        } else if (value != null) {
            put(line, name);
            put(line, value);
        }
    }

    public static void main(String[] args) throws IOException {
        try (RecordingFile file = new RecordingFile(Paths.get(args[0]))) {
            while (file.hasMoreEvents()) {
                RecordedEvent event = file.readEvent();
                StringBuilder line = new StringBuilder(event.getEventType().getName());
                Instant time = event.getStartTime();
                put(line, time.getEpochSecond() * 1_000_000_000L + time.getNano());
                for (ValueDescriptor field : event.getFields()) {
                    putField(line, field.getName(), event.getValue(field.getName()));
                }
                OUT.println(line);
            }
        } finally {
            OUT.flush();
        }
    }
}
