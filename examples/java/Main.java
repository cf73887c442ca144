import featio.Comparison;
import featio.Featio;
import featio.FileIO;

/**
 * Computes a result, keeps it, and checks it against a gold file.
 *
 * <pre>
 * javac -cp featio.jar Main.java
 * java -cp featio.jar:. Main gold.dat
 * </pre>
 */
public class Main {
    public static void main(String[] arguments) {
        float[] gold = FileIO.readFileFloat(arguments[0]);

        // A JCuda program would launch its kernel here, and copy the result to the host.
        float[] result = new float[gold.length];
        for (int i = 0; i < result.length; i++) {
            result[i] = (float) Math.sin(3.0 * i / (result.length - 1));
        }
        FileIO.writeFile("result.dat", result, 1e-4f);

        Comparison comparison = Featio.compare(result, arguments[0], "--shape -1");
        System.out.println(comparison);
        System.exit(comparison.ok() ? 0 : 1);
    }
}
