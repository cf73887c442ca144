import featio.Comparison;
import featio.Featio;
import featio.FeatioException;
import featio.FileIO;
import featio.Records;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Each case uses the jar as a program would, on files that test_java.py has made. */
public class Calls {
    static void check(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    static void fails(String words, Runnable call) {
        try {
            call.run();
        } catch (FeatioException error) {
            if (error.getMessage().contains(words)) return;
            throw error;
        }
        throw new AssertionError("no exception for: " + words);
    }

    /** Java's own parsers are the judge, on every token of tokens.txt that they take. */
    static void tokens() throws Exception {
        List<String> floats = new ArrayList<>();
        List<String> ints = new ArrayList<>();
        for (String token : Files.readAllLines(Paths.get("tokens.txt"))) {
            try {
                Double.parseDouble(token);
                floats.add(token);
                Integer.parseInt(token);
                ints.add(token);
            } catch (NumberFormatException notJavas) {
                continue;
            }
        }
        check(ints.size() > 3);
        Files.write(Paths.get("floats.dat"), floats);
        float[] singles = FileIO.readFileFloat("floats.dat");
        double[] doubles = FileIO.readFileDouble("floats.dat");
        check(singles.length == floats.size() && doubles.length == floats.size());
        for (int i = 0; i < singles.length; i++) {
            String token = floats.get(i);
            int single = Float.floatToRawIntBits(Float.parseFloat(token));
            long wide = Double.doubleToRawLongBits(Double.parseDouble(token));
            if (Float.floatToRawIntBits(singles[i]) != single) throw new AssertionError(token);
            if (Double.doubleToRawLongBits(doubles[i]) != wide) throw new AssertionError(token);
        }
        Files.write(Paths.get("ints.dat"), ints);
        int[] expected = ints.stream().mapToInt(Integer::parseInt).toArray();
        check(Arrays.equals(FileIO.readFileInt("ints.dat"), expected));
    }

    static void roundTrips() {
        Random random = new Random(1);
        float[] floats = new float[5000];
        double[] doubles = new double[floats.length];
        for (int i = 0; i < floats.length; i++) {
            floats[i] = Float.intBitsToFloat(random.nextInt());
            doubles[i] = Double.longBitsToDouble(random.nextLong());
        }
        int[] ints = {Integer.MIN_VALUE, 0, Integer.MAX_VALUE};
        byte[] bytes = {-128, 0, 127};
        for (String name : new String[] {"结果 \uD83D\uDE00.dat", "a.bin", "a.npy", "a.tsv", "-", "--a'"}) {
            FileIO.writeFile(name, floats, 1e-4f);
            check(Arrays.equals(FileIO.readFileFloat(name), floats));
            FileIO.writeFile(name, doubles, 0);
            check(Arrays.equals(FileIO.readFileDouble(name), doubles));
            FileIO.writeFile(name, ints);
            check(Arrays.equals(FileIO.readFileInt(name), ints));
            FileIO.writeFile(name, bytes);
            check(Arrays.equals(FileIO.readFileByte(name), bytes));
            check(FileIO.readFileAsString(name).equals("-128 0 127 \n"));
        }
        FileIO.writeFile("loose.dat", new float[] {7}, 2.5f);
        check(Arrays.equals(FileIO.readFileFloat("loose.dat"), new float[] {7}));
        FileIO.writeFile("empty.dat", new float[0], 1e-4f);
        check(FileIO.readFileFloat("empty.dat").length == 0);
        FileIO.writeFile("out.dat", new float[] {0.1f, Float.NaN}, 1e-4f);
        Featio.write("out.npy", new int[] {1, 2, 3, 4, 5, 6}, null, 2, 3);
        Featio.writeUnsigned("pixels.npy", new byte[] {1, -1}, null);
    }

    static void failures() {
        fails("the file name is null", () -> FileIO.readFileFloat(null));
        fails("the file name is null", () -> FileIO.readFileAsString(null));
        fails("the file name is null", () -> FileIO.writeFile(null, new int[1]));
        fails("the data is null", () -> FileIO.writeFile("gold.dat", (float[]) null, 0f));
        fails("absent.dat", () -> FileIO.readFileDouble("absent.dat"));
        fails("absent.dat", () -> FileIO.readFileAsString("absent.dat"));
        fails("absent/", () -> FileIO.writeFile("absent/out.dat", new int[1]));
        fails("bad.dat: line 2, column 3", () -> FileIO.readFileFloat("bad.dat"));
        fails("top.dat: line 1", () -> FileIO.readFileFloat("top.dat"));
        fails("0.1", () -> FileIO.readFileInt("gold.dat"));
        fails("128", () -> FileIO.readFileByte("big.dat"));
        fails("--dtpye", () -> Featio.read("gold.dat", "--dtpye f32"));
        fails("--force", () -> Featio.write("gold.dat", new int[1], null));
        fails("(2, 2)", () -> Featio.write("no.npy", new int[3], null, 2, 2));
        fails("-1 is not a size", () -> Featio.write("no.npy", new int[3], null, -1));
        fails("absent.dat", () -> Featio.compare(new int[3], "absent.dat", null));
        check(Float.isInfinite(FileIO.readFileFloat("big.dat")[1]));
    }

    static void records() {
        Records features = Featio.read("a.mpf", "--classes gb2312-1");
        check(Arrays.equals(features.shape(), new long[] {2, 2}) && features.dtype().equals("u8"));
        check(features.labels().equals(Arrays.asList("扼", "遏")));
        check(Arrays.equals(features.ints(), new int[] {0, 127, 128, 255}));
        check(Arrays.equals(features.floats(), new float[] {0, 127, 128, 255}));
        features.bytes()[0] = 9;
        check(Arrays.equals(features.bytes(), new byte[] {0, 127, -128, -1}));

        Records gold = Featio.read("gold.dat", "--shape -1");
        check(Arrays.equals(gold.doubles(), new double[] {0.1, -2.5, 300}));
        check(Arrays.equals(gold.floats(), new float[] {0.1f, -2.5f, 300}));
        check(gold.labels().isEmpty() && gold.warnings().isEmpty());
        fails("0.1", gold::ints);

        check(Arrays.equals(Featio.read("half.npy").floats(), new float[] {0.5f, -3}));
        check(Arrays.equals(Featio.read("wide.npy").longs(), new long[] {4294967295L}));
        check(Featio.read("big.dat", "--dtype f32").warnings().get(0).startsWith("warning: big.dat"));
    }

    static void comparing() {
        float[] result = {0.1f, -2.5f, 300.004f};
        check(Featio.compare(result, "gold.dat", "--shape -1").ok());
        Featio.write("result.npy", result, null);
        check(Featio.compare("result.npy", "gold.dat", "--shape -1").ok());
        check(Featio.compareUnsigned(new byte[] {0, 127, -128, -1}, "a.mpf", null).ok());
        check(!Featio.compare(new byte[] {0, 127, -128, -1}, "a.mpf", null).ok());
        Comparison strict = Featio.compare(result, "gold.dat", "--shape -1 --ulp 4");
        check(!strict.ok());
        System.out.println(strict);
    }

    static void byName() {
        Records table = Featio.read("t.csv");
        check(table.ids().equals(Arrays.asList("r1", "r2")));
        check(table.classes().equals(Arrays.asList("cat", "dog")));
        check(Arrays.equals(table.labelIds(), new int[] {1, 0}));
        Records stacked = Featio.read("model.npz", "--key '*.w'");
        check(stacked.sources().equals(Arrays.asList("a", "b")) && stacked.ids().isEmpty());
        check(Arrays.equals(stacked.sourceIds(), new int[] {0, 0, 1}));

        check(Featio.read("model.npz", "--key mask").dtype().equals("u8"));
        Records half = Featio.read("model.npz", "--key b.w --dtype bf16");
        check(half.dtype().equals("f32") && Arrays.equals(half.floats(), new float[] {3}));
        fails("complex", () -> Featio.read("model.npz", "--key z"));
        fails("--sparse", () -> Featio.read("model.npz", "--key a.w --sparse"));

        check(Featio.compare(new float[] {1, 2}, "model.npz", "--key a.w").ok());
        check(Featio.compare("port.npz", "model.npz", "--rename _=. --arrays '*.w'").ok());
        check(!Featio.compare("port.npz", "model.npz", "--rename _=.").ok());
    }

    /** The first calls race to load the library, too. */
    static void threads() {
        IntStream.range(0, 64).parallel().forEach(id -> {
            int[] values = {id, -id};
            FileIO.writeFile(id + ".dat", values);
            check(Arrays.equals(FileIO.readFileInt(id + ".dat"), values));
            fails("absent-" + id + ".dat", () -> FileIO.readFileInt("absent-" + id + ".dat"));
        });
    }

    static void smallHeap() {
        fails("out of memory", () -> Featio.read("large.npy"));
        fails("out of memory", () -> Featio.read("words.txt"));
        check(Featio.read("words.txt", "--rows 0:2").labels().size() == 2);
    }

    static void otherPlatform() {
        for (int attempt = 0; attempt < 2; attempt++) {
            fails("no native library for", () -> FileIO.readFileFloat("gold.dat"));
        }
    }

    public static void main(String[] cases) throws Exception {
        Calls.class.getDeclaredMethod(cases[0]).invoke(null);
    }
}
