import featio.FileIO;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;

/** Answers each line of input: "featio" and "peer" read a file, and "sum" adds up the bits read. */
public class ReadFloats {
    /** The way of JCuda's own FileIO: tokens from a Scanner, gathered in a list. */
    static float[] byScanner(String path) throws IOException {
        List<Float> list = new ArrayList<>();
        try (Scanner tokens = new Scanner(new File(path)).useDelimiter("\\s+")) {
            tokens.forEachRemaining(token -> list.add(Float.parseFloat(token)));
        }
        float[] values = new float[list.size()];
        for (int i = 0; i < values.length; i++) values[i] = list.get(i);
        return values;
    }

    public static void main(String[] arguments) throws IOException {
        String path = arguments[0];
        float[] values = {};
        for (Scanner requests = new Scanner(System.in); requests.hasNext(); ) {
            String request = requests.next();
            long sum = 0;
            if (request.equals("featio")) values = FileIO.readFileFloat(path);
            else if (request.equals("peer")) values = byScanner(path);
            else for (float value : values) sum += Float.floatToRawIntBits(value);
            System.out.println(values.length + " " + sum);
        }
    }
}
