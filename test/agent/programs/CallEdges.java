import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;

/**
 * Checks calls against the class files. Each line of the input is "CLASS METHOD DESCRIPTOR BCI CALLEE", and is
 * printed back after "ok" if the bytecode there calls a method of that name, and after "wrong" if it does not.
 * With a BCI of -1, the call may be anywhere in the method. Without BCI and CALLEE, the method only has to exist. A
 * class that has no file is left out.
 */
public class CallEdges {
    private final Object[] constants;
    private final Map<String, byte[]> code = new HashMap<>();

    private CallEdges(DataInputStream in) throws IOException {
        in.readLong();
        constants = new Object[in.readUnsignedShort()];
        for (int i = 1; i < constants.length; i++) {
            int tag = in.readByte();
            if (tag == 1) constants[i] = in.readUTF();
            else if (tag == 5 || tag == 6) constants[i++] = in.readLong();
            else if (tag == 15) bytes(in, 3);
            else if (tag == 7 || tag == 8 || tag == 16 || tag >= 19) in.readShort();
            else constants[i] = in.readInt();
        }
        bytes(in, 6);
        bytes(in, 2 * in.readUnsignedShort());
        readMembers(in);
        readMembers(in);
    }

    private static byte[] bytes(DataInputStream in, int count) throws IOException {
        byte[] bytes = new byte[count];
        in.readFully(bytes);
        return bytes;
    }

    private void readMembers(DataInputStream in) throws IOException {
        for (int members = in.readUnsignedShort(); members > 0; members--) {
            in.readShort();
            String member = constants[in.readUnsignedShort()] + " " + constants[in.readUnsignedShort()];
            code.put(member, new byte[0]);
            for (int attributes = in.readUnsignedShort(); attributes > 0; attributes--) {
                boolean isCode = constants[in.readUnsignedShort()].equals("Code");
                byte[] content = bytes(in, in.readInt());
                if (isCode) code.put(member, content);
            }
        }
    }

    private boolean calls(String method, int bci, String callee) {
        byte[] attribute = code.get(method);
        if (attribute == null) return false;
        if (bci >= 0) return callsAt(attribute, 8 + bci, callee);
        for (int at = 8; at < attribute.length; at++) {
            if (callsAt(attribute, at, callee)) return true;
        }
        return false;
    }

    private boolean callsAt(byte[] attribute, int at, String callee) {
        int opcode = at + 2 < attribute.length ? attribute[at] & 0xff : 0;
        if (opcode < 0xb6 || opcode > 0xb9) return false;
        int reference = pair((attribute[at + 1] & 0xff) << 8 | attribute[at + 2] & 0xff);
        return callee.equals(constant(pair(reference & 0xffff) >>> 16));
    }

    private Object constant(int index) {
        return index < constants.length ? constants[index] : null;
    }

    /** A constant that holds two indexes, or 0. */
    private int pair(int index) {
        return constant(index) instanceof Integer ? (Integer) constant(index) : 0;
    }

    public static void main(String[] args) throws IOException {
        Map<String, CallEdges> classes = new HashMap<>();
        for (String line : Files.readAllLines(Paths.get(args[0]))) {
            String[] parts = line.split(" ");
            if (!classes.containsKey(parts[0])) {
                InputStream in = ClassLoader.getSystemResourceAsStream(parts[0].replace('.', '/') + ".class");
                classes.put(parts[0], in == null ? null : new CallEdges(new DataInputStream(in)));
            }
            CallEdges caller = classes.get(parts[0]);
            if (caller == null) continue;
            String method = parts[1] + " " + parts[2];
            boolean right = parts.length == 3 ? caller.code.containsKey(method) : caller.calls(method, Integer.parseInt(parts[3]), parts[4]);
            System.out.println((right ? "ok " : "wrong ") + line);
        }
    }
}
