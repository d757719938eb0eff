// Prints the seconds that a fixed amount of work takes, once it has been compiled.
import java.util.HashMap;
import java.util.Map;

public final class Timed {
    static int count(int rounds) {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < rounds; i++) {
            counts.merge("word" + i % 997, 1, Integer::sum);
        }
        return counts.size();
    }

    static long time() {
        long began = System.nanoTime();
        for (int i = 0; i < 200; i++) {
            count(100000);
        }
        return System.nanoTime() - began;
    }

    public static void main(String[] arguments) {
        time();
        System.out.println("took " + time() / 1e9);
    }
}
