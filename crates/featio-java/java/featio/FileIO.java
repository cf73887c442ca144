package featio;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.logging.Logger;

/**
 * The static methods of {@code jcuda.utils.FileIO}, so that a program moves over by changing its
 * import. Files are lists of numbers as text, whatever their extension.
 *
 * <p>Every failure is a {@link FeatioException}. These methods have no way to return a warning,
 * such as that a number overflowed, so it goes to the logger named {@code featio}.
 */
public final class FileIO {
    private FileIO() {}

    /** All numbers in the file, each with the bits that {@link Float#parseFloat} gives. */
    public static float[] readFileFloat(String filename) {
        return (float[]) read(filename, "f32");
    }

    /** All numbers in the file, each with the bits that {@link Double#parseDouble} gives. */
    public static double[] readFileDouble(String filename) {
        return (double[]) read(filename, "f64");
    }

    /** All numbers in the file, which must be whole and fit an int. */
    public static int[] readFileInt(String filename) {
        return (int[]) read(filename, "i32");
    }

    /** All numbers in the file, which must be whole and from -128 to 127. */
    public static byte[] readFileByte(String filename) {
        return (byte[]) read(filename, "i8");
    }

    /** The text of a UTF-8 file, such as a kernel's source, with each line ended by LF. */
    public static String readFileAsString(String filename) {
        String text = new String(Native.get().readBytes(filename), StandardCharsets.UTF_8);
        String lines = text.replace("\r\n", "\n").replace('\r', '\n');
        return lines.isEmpty() || lines.endsWith("\n") ? lines : lines + "\n";
    }

    /** Writes the line {@code # epsilon} and then the values. A file is replaced atomically. */
    public static void writeFile(String filename, float[] data, float epsilon) {
        log(Featio.write(filename, data, "--to txt --force --epsilon=" + epsilon));
    }

    /** Writes the line {@code # epsilon} and then the values. A file is replaced atomically. */
    public static void writeFile(String filename, double[] data, double epsilon) {
        log(Featio.write(filename, data, "--to txt --force --epsilon=" + epsilon));
    }

    /** Writes the values. A file is replaced atomically. */
    public static void writeFile(String filename, int[] data) {
        log(Featio.write(filename, data, "--to txt --force"));
    }

    /** Writes the values. A file is replaced atomically. */
    public static void writeFile(String filename, byte[] data) {
        log(Featio.write(filename, data, "--to txt --force"));
    }

    private static Object read(String filename, String dtype) {
        // Without --no-header, a bad token alone on the first line would pass for a title.
        Records records = Featio.read(filename, "--from txt --shape -1 --no-header --dtype " + dtype);
        log(records.warnings());
        return records.values;
    }

    private static void log(List<String> warnings) {
        for (String warning : warnings) {
            Logger.getLogger("featio").warning(warning);
        }
    }
}
