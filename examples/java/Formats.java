import featio.Comparison;
import featio.Featio;
import featio.Records;

/** Reads, writes and compares other formats than text. Run it in the root of the checkout. */
public class Formats {
    public static void main(String[] arguments) {
        Records flowers = Featio.read("examples/data/flowers.mat", "--key X --label-key species");
        float[] values = flowers.floats();
        Featio.write("flowers.npy", values, "--force", 30, 4);

        Comparison comparison = Featio.compare(values, "flowers.npy", "--ulp 4");
        if (!comparison.ok()) throw new AssertionError(comparison);
        System.out.println(values.length + " values, the first of a " + flowers.labels().get(0));
    }
}
