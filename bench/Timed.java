// For each line of input, does a fixed step of work and prints its seconds.
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;

public final class Timed {
    static int count() {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 300000; i++) {
            counts.merge("word" + i % 997, 1, Integer::sum);
        }
        return counts.size();
    }

    public static void main(String[] arguments) {
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            long began = System.nanoTime();
            count();
            System.out.println((System.nanoTime() - began) / 1e9);
        }
    }
}
