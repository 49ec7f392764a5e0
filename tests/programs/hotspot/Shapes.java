import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongUnaryOperator;

/**
 * Usage: Shapes SHAPE MILLISECONDS [LIBRARY]. A thread named "hot" runs one shape of code, until
 * the process has had that much more CPU time. Then it prints how many rounds it ran in a second.
 *
 * Tests read this file: a method can only be called from a line that has its name, and nearly
 * all the time of spin and of mix is spent on the lines that are marked as hot.
 */
public class Shapes implements Runnable {
    static volatile long sink;
    static volatile boolean done;
    static volatile int phase;
    static String shape;
    static int length;
    static volatile long rounds;

    static long spin(long x, int n) {
        for (int i = 0; i < n; i++) x = x * 6364136223846793005L + (x >>> 29); // hot
        return x;
    }

    static long middle(long x) {
        return spin(x, length) + 1;
    }

    static long outer(long x) {
        return middle(x) ^ 5;
    }

    /** It has no call, loop or check, so no safepoint is in it once it has been inlined. */
    static long mix(long x) {
        return ((((x * x + 1) * x + 3) * x + 5) * x + 7) * x * x * x * x * x * x * x * x * x; // hot
    }

    static long inlined(long x) {
        for (int i = 0; i < 100000; i++)
            x = mix(x);
        return x;
    }

    static long fib(int n) {
        if (n < 2)
            return n;
        long first = fib(n - 1);
        return first + fib(n - 2);
    }

    interface Step {
        long apply(long x, long a, long b, long c, long d, long e, long f, long g);
    }

    static class Add implements Step {
        public long apply(long x, long a, long b, long c, long d, long e, long f, long g) {
            return x + a + g;
        }
    }

    static class Xor implements Step {
        public long apply(long x, long a, long b, long c, long d, long e, long f, long g) {
            return x ^ b ^ f;
        }
    }

    static class Locked implements Step {
        public synchronized long apply(long x, long a, long b, long c, long d, long e, long f, long g) {
            return x * c + e;
        }
    }

    static final Step[] STEPS = {new Add(), new Xor(), new Locked()};

    static long calls(long x) {
        for (int i = 0; i < 3000; i++)
            x = STEPS[i % 3].apply(x, 1, 2, 3, 4, 5, 6, i);
        return x + fib(16);
    }

    static long descend(int depth, long x) {
        if (depth == 1)
            return outer(x);
        return descend(depth - 1, x) + 1;
    }

    static long fail(int depth) {
        if (depth == 0)
            throw new IllegalStateException();
        return fail(depth - 1) + 1;
    }

    static long exceptions() {
        try {
            return fail(5);
        } catch (IllegalStateException e) {
            return 1;
        }
    }

    static final Object[] KEPT = new Object[1 << 16];

    static long allocate(long x) {
        for (int i = 0; i < 1000; i++) {
            Object[] copy = new Object[40];
            System.arraycopy(KEPT, 0, copy, 0, 20);
            KEPT[20 + (int) ((x + i * 61) & 0x7fff)] = copy;
        }
        return x + 1;
    }

    static final LongUnaryOperator LAMBDA = x -> outer(x);
    static MethodHandle handle;

    static long throughLambda(long x) {
        return LAMBDA.applyAsLong(x);
    }

    static long handles(long x) throws Throwable {
        return (long) handle.invokeExact(x);
    }

    static native long inC(long x);

    static long fromC(long x) {
        return outer(x);
    }

    /** Compiled code assumes that a new class does not exist, while it is on the stack. */
    static class Base {
        long value() {
            return 1;
        }
    }

    static class Derived extends Base {
        long value() {
            return 2;
        }
    }

    static Base base = new Base();

    static long stay(long x) throws Exception {
        if (phase == 0)
            return x + 1;
        base = (Base) Class.forName("Shapes$Derived").getDeclaredConstructor().newInstance();
        while (!done)
            x = outer(x);
        return x;
    }

    static long deoptimised(long x) throws Exception {
        return stay(x) + base.value();
    }

    static long parked(long x) throws Exception {
        Thread.sleep(1);
        for (int i = 0; i < 10; i++)
            x = outer(x);
        return x;
    }

    static long blocked() throws Exception {
        return System.in.read();
    }

    static long once(long x) throws Throwable {
        switch (shape) {
        case "spin": return outer(x);
        case "inlined": return inlined(x);
        case "calls": return calls(x);
        case "deep": return descend(300, x);
        case "exceptions": return exceptions();
        case "allocate": return allocate(x);
        case "handles": return handles(x);
        case "jni": return inC(x);
        case "deoptimised": return deoptimised(x);
        case "virtual": return parked(x);
        default: return blocked();
        }
    }

    public void run() {
        try {
            for (; !done; rounds++)
                sink = once(sink);
        } catch (Throwable e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static long cpuMillis() {
        return ProcessHandle.current().info().totalCpuDuration().get().toMillis();
    }

    public static void main(String[] args) throws Throwable {
        shape = args[0];
        length = shape.equals("spin") || shape.equals("deep") ? 2000000 : 20000;
        long millis = Long.parseLong(args[1]), before = cpuMillis();
        if (args.length > 2)
            System.load(args[2]);
        if (shape.equals("handles"))
            handle = MethodHandles.lookup().findStatic(
                Shapes.class, "throughLambda", MethodType.methodType(long.class, long.class));
        if (shape.equals("virtual"))
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, new Shapes());
        else
            new Thread(new Shapes(), "hot").start();
        System.out.println("ok");
        long start = System.nanoTime();
        for (long used = 0; used < millis; used = cpuMillis() - before) {
            phase = used > millis / 4 ? 1 : 0;
            Thread.sleep(50);
        }
        done = true;
        System.out.println(rounds * 1e9 / (System.nanoTime() - start));
    }
}
