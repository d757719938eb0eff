// A known call tree, which times its own parts. Usage: CallTree SECONDS
// Prints "ready", and at its end the CPU seconds of each part as JSON.
package example;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.zip.Deflater;

public final class CallTree {
    interface Shape {
        long area(long seed);
    }

    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    private static final Map<String, Long> SPENT = new LinkedHashMap<>();
    private static final byte[] DATA = new byte[1 << 16];
    private static final Shape[] SHAPES = {x -> x * 3, x -> x ^ 77, x -> x + 5};
    private static long sink;

    static long mix(long state) {
        for (long i = 0; i < 2000; i++) {
            state = state * 6364136223846793005L + i; // The hot line.
        }
        return state;
    }

    static void inlining() {
        for (int i = 0; i < 6000; i++) {
            sink += mix(i);
        }
    }

    static long descend(int depth) {
        return depth < 2 ? depth : descend(depth - 1) + descend(depth - 2);
    }

    static void recursion() {
        sink += descend(30);
    }

    static void virtualCalls() {
        for (int i = 0; i < 1500000; i++) {
            sink = SHAPES[i % 3].area(sink);
        }
    }

    static void sorting() {
        List<String> words = new ArrayList<>();
        Random random = new Random(1);
        for (int i = 0; i < 20000; i++) {
            words.add(Long.toString(random.nextLong()));
        }
        words.sort((a, b) -> a.compareTo(b));
    }

    static void compress() {
        for (int i = 0; i < 4; i++) {
            Deflater deflater = new Deflater();
            deflater.setInput(DATA);
            deflater.finish();
            sink += deflater.deflate(new byte[2 * DATA.length]);
            deflater.end();
        }
    }

    static long timed(String name, Runnable part) {
        long began = CLOCK.getCurrentThreadCpuTime();
        part.run();
        long length = CLOCK.getCurrentThreadCpuTime() - began;
        SPENT.merge(name, length, Long::sum);
        return length;
    }

    public static void main(String[] arguments) {
        new Random(2).nextBytes(DATA);
        System.out.println("ready");
        for (double left = Double.parseDouble(arguments[0]) * 1e9; left > 0; ) {
            left -= timed("inlining", CallTree::inlining);
            left -= timed("recursion", CallTree::recursion);
            left -= timed("virtualCalls", CallTree::virtualCalls);
            left -= timed("sorting", CallTree::sorting);
            left -= timed("compress", CallTree::compress);
        }
        StringJoiner json = new StringJoiner(", ", "{", "}");
        SPENT.forEach((name, length) -> json.add("\"" + name + "\": " + length / 1e9));
        System.out.println(json);
    }
}
