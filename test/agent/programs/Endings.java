import java.util.ArrayList;
import java.util.List;

/** Works for a while, prints the time, and ends in the way that the argument names. */
public class Endings {
    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    /** The JVM handles these faults itself, and must still get them. */
    static void fault() {
        int caught = 0;
        String[] texts = {"text", null};
        for (int i = 0; i < 200_000; i++) {
            try {
                caught -= texts[i % 1000 / 999].length() - 4;
                if (i % 4000 == 0) overflow(0);
            } catch (NullPointerException | StackOverflowError e) {
                caught++;
            }
        }
        System.out.println("caught " + caught);
    }

    public static void main(String[] args) {
        Natives.load();
        if (args[0].equals("fault")) {
            fault();
            return;
        }
        Natives.spin(1300);
        System.out.println(System.currentTimeMillis() + " ending");
        if (args[0].equals("crash")) Natives.crash(8);
        if (args[0].equals("exit")) System.exit(7);
        if (args[0].equals("memory")) {
            List<long[]> kept = new ArrayList<>();
            while (kept.add(new long[1 << 20])) continue;
        }
        while (true) Natives.spin(100);
    }
}
