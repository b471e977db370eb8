import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.Random;

/** Reaches Natives.probe by random paths, while their code is interpreted, compiled, inlined and deoptimised. */
public class Probes {
    static class Shape {
        int corners() {
            return 4;
        }
    }

    /** Loading this throws away the code that took Shape for final, frames on the stack included. */
    static class Triangle extends Shape {
        @Override
        int corners() {
            return 3;
        }
    }

    static final MethodHandle HANDLE;
    static final Method METHOD;
    static Shape shape = new Shape();
    static long calls;
    static long probes;
    static boolean yields; // on a virtual thread, that moves the frames to the heap

    static {
        try {
            METHOD = Probes.class.getDeclaredMethod("descend", int.class, long.class);
            HANDLE = MethodHandles.lookup()
                    .findStatic(Probes.class, "descend", MethodType.methodType(int.class, int.class, long.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int leaf() throws Exception {
        if (++calls % 997 != 0) return shape.corners();
        if (yields) Thread.yield();
        if (probes == 200) shape = (Shape) Class.forName("Probes$Triangle").getDeclaredConstructor().newInstance();
        Natives.probe(++probes);
        return 0;
    }

    static int small(int depth, long path) throws Throwable {
        return descend(depth, path) + shape.corners();
    }

    static synchronized int locked(int depth, long path) throws Throwable {
        return small(depth, path) + 1;
    }

    static int manyArguments(long a, long b, long c, long d, long e, long f, int depth, long path) throws Throwable {
        return descend(depth, path) + (int) (a + b + c + d + e + f);
    }

    static int throughNative(int depth, long path) {
        Natives.callBack(() -> {
            try {
                descend(depth, path);
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        });
        return 0;
    }

    static int descend(int depth, long path) throws Throwable {
        if (depth == 0) return leaf();
        switch ((int) (path & 15)) {
            case 0: return (int) HANDLE.invokeExact(depth - 1, path >>> 4);
            case 1: return (Integer) METHOD.invoke(null, depth - 1, path >>> 4);
            case 2: return throughNative(depth - 1, path >>> 4);
            case 3: return locked(depth - 1, path >>> 4);
            case 4: return manyArguments(1, 2, 3, 4, 5, 6, depth - 1, path >>> 4);
            default: return small(depth - 1, path >>> 4);
        }
    }

    public static void main(String[] args) throws Throwable {
        Natives.load();
        Random random = new Random(1);
        calls = 996;
        while (probes < 300) Natives.sink += descend(10, random.nextLong());
    }
}
