package featio;

import java.util.Arrays;
import java.util.List;

/**
 * Reads, writes and compares arrays, in any format that the featio command knows.
 *
 * <p>{@code options} are spelt and quoted as on the command line, such as
 * {@code "--dtype f32 --shape -1"}, and may be null. Every failure is a {@link FeatioException}.
 * Any number of threads may call at once.
 */
public final class Featio {
    private Featio() {}

    /** Reads a file, a folder or an archive. */
    public static Records read(String path) {
        return read(path, null);
    }

    /** Reads a file, a folder or an archive, with the command's options for reading. */
    public static Records read(String path, String options) {
        return Native.get().read(path, options);
    }

    /**
     * Writes values in the format of the extension or of {@code --to}, and returns the warnings.
     * Without a shape they are a flat list. An existing file is replaced only with {@code --force}.
     */
    public static List<String> write(String path, float[] values, String options, long... shape) {
        return write(path, values, "f32", shape, options);
    }

    /** As {@link #write(String, float[], String, long...)}. */
    public static List<String> write(String path, double[] values, String options, long... shape) {
        return write(path, values, "f64", shape, options);
    }

    /** As {@link #write(String, float[], String, long...)}. */
    public static List<String> write(String path, int[] values, String options, long... shape) {
        return write(path, values, "i32", shape, options);
    }

    /** As {@link #write(String, float[], String, long...)}. */
    public static List<String> write(String path, long[] values, String options, long... shape) {
        return write(path, values, "i64", shape, options);
    }

    /** As {@link #write(String, float[], String, long...)}, for values from -128 to 127. */
    public static List<String> write(String path, byte[] values, String options, long... shape) {
        return write(path, values, "i8", shape, options);
    }

    /** As {@link #write(String, float[], String, long...)}, for values from 0 to 255. */
    public static List<String> writeUnsigned(
            String path, byte[] values, String options, long... shape) {
        return write(path, values, "u8", shape, options);
    }

    private static List<String> write(
            String path, Object values, String dtype, long[] shape, String options) {
        return Arrays.asList(Native.get().write(path, values, dtype, shape, options));
    }

    /**
     * Compares a result with the file {@code expected}, with the options of {@code featio compare}.
     * A difference is in the answer; only a failure to compare is an exception.
     */
    public static Comparison compare(float[] result, String expected, String options) {
        return Native.get().compareValues(result, "f32", expected, options);
    }

    /** As {@link #compare(float[], String, String)}. */
    public static Comparison compare(double[] result, String expected, String options) {
        return Native.get().compareValues(result, "f64", expected, options);
    }

    /** As {@link #compare(float[], String, String)}. */
    public static Comparison compare(int[] result, String expected, String options) {
        return Native.get().compareValues(result, "i32", expected, options);
    }

    /** As {@link #compare(float[], String, String)}. */
    public static Comparison compare(long[] result, String expected, String options) {
        return Native.get().compareValues(result, "i64", expected, options);
    }

    /** As {@link #compare(float[], String, String)}, for values from -128 to 127. */
    public static Comparison compare(byte[] result, String expected, String options) {
        return Native.get().compareValues(result, "i8", expected, options);
    }

    /** As {@link #compare(float[], String, String)}, for values from 0 to 255, such as pixels. */
    public static Comparison compareUnsigned(byte[] result, String expected, String options) {
        return Native.get().compareValues(result, "u8", expected, options);
    }

    /**
     * As {@link #compare(float[], String, String)}, for a result in a file or a folder. Two
     * containers of several arrays are compared by name.
     */
    public static Comparison compare(String result, String expected, String options) {
        return Native.get().compareFiles(result, expected, options);
    }
}
