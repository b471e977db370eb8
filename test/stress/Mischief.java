/** The native methods of mischief.c. */
final class Mischief {
    static {
        System.loadLibrary("mischief");
    }

    private Mischief() {}

    static native void redefine(Class<?> type, byte[] bytes);

    /** Loads the library, spins in it, and unloads it. */
    static native void runPlugin(String path, int microseconds);

    /** Returns the status of a child that exits with the code. */
    static native int fork(int code);

    static native long mallocBytes();
}
