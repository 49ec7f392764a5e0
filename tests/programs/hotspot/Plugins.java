import java.io.InputStream;

/** Two classes take turns to be loaded, run and unloaded, so that each gets the other's addresses. */
public class Plugins {
    public static class First implements Runnable {
        static long sum;

        static long work(int n) {
            long s = 0;
            for (int i = 0; i < n; i++) s += (s ^ i) * 31 % 1009;
            return s;
        }

        public void run() {
            for (int i = 0; i < 600; i++) sum += work(20000);
        }
    }

    public static class Other implements Runnable {
        static long sum;

        static long work(int n) {
            long s = 0;
            for (int i = 0; i < n; i++) s += (s ^ i) * 31 % 1009;
            return s;
        }

        public void run() {
            for (int i = 0; i < 600; i++) sum += work(20000);
        }
    }

    static class Loader extends ClassLoader {
        Runnable load(String name) throws Exception {
            try (InputStream file = getSystemResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return (Runnable) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static void useFirst() throws Exception {
        new Loader().load("Plugins$First").run();
    }

    static void useOther() throws Exception {
        new Loader().load("Plugins$Other").run();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 6; i++) {
            if (i % 2 == 0)
                useFirst();
            else
                useOther();
            for (int k = 0; k < 3; k++)
                System.gc();
        }
    }
}
