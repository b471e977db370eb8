/** Stress loads copies of this class, each with its own number in place of the zeros. */
public class Shape000000 implements Runnable {
    private final Runnable midway;
    private final int rounds;

    public Shape000000(Runnable midway, int rounds) {
        this.midway = midway;
        this.rounds = rounds;
    }

    /** It is compiled for strings, and deoptimised by the first thing of another type. */
    private int step000000(Object thing, int round) {
        return thing instanceof String ? thing.hashCode() + round : thing.toString().length();
    }

    private long work000000(Object last) {
        long sum = 0;
        for (int round = 0; round <= rounds; round++) sum += step000000(round < rounds ? "" : last, round);
        return sum;
    }

    @Override
    public void run() {
        long first = work000000(12);
        midway.run();
        long second = work000000(1234L);
        if (first != (long) rounds * (rounds - 1) / 2 + 2 || second != first + 2) throw new AssertionError("a wrong sum");
    }
}
