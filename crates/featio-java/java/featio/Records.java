package featio;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * An array whose first axis counts records, with their labels. It lives on Java's heap, never
 * changes and needs no closing.
 *
 * <p>Each method that gives values gives a new array of all of them, in C order. They are converted
 * as by {@code --dtype}: to the nearest float, or to an integer only if that is exact.
 */
public final class Records {
    /** A primitive array whose elements have the size of {@code dtype}. */
    final Object values;

    private final String dtype;
    private final long[] shape;
    private final List<String> labels;
    private final List<String> warnings;

    /** The native library calls this. */
    private Records(Object values, String dtype, long[] shape, String[] labels, String[] warnings) {
        this.values = values;
        this.dtype = dtype;
        this.shape = shape;
        this.labels = Collections.unmodifiableList(Arrays.asList(labels));
        this.warnings = Collections.unmodifiableList(Arrays.asList(warnings));
    }

    /** The size of each axis. Records of varying shape lie end to end on one axis. */
    public long[] shape() {
        return shape.clone();
    }

    /** The type that the values were read in, such as {@code "f32"}. */
    public String dtype() {
        return dtype;
    }

    /** The values as floats. */
    public float[] floats() {
        return dtype.equals("f32") ? ((float[]) values).clone() : (float[]) cast("f32");
    }

    /** The values as doubles. */
    public double[] doubles() {
        return dtype.equals("f64") ? ((double[]) values).clone() : (double[]) cast("f64");
    }

    /** The values as ints. A fraction or a value out of range is a {@link FeatioException}. */
    public int[] ints() {
        return dtype.equals("i32") ? ((int[]) values).clone() : (int[]) cast("i32");
    }

    /** The values as longs. A fraction or a value out of range is a {@link FeatioException}. */
    public long[] longs() {
        return dtype.equals("i64") ? ((long[]) values).clone() : (long[]) cast("i64");
    }

    /**
     * The values as bytes. Those of type {@code u8} keep their bits, so {@code b & 0xff} is the
     * value. Any others must be whole numbers from -128 to 127.
     */
    public byte[] bytes() {
        return values instanceof byte[] ? ((byte[]) values).clone() : (byte[]) cast("i8");
    }

    /** Each record's label, or an empty list if they have none. */
    public List<String> labels() {
        return labels;
    }

    /** What came up while reading, as the command prints it. */
    public List<String> warnings() {
        return warnings;
    }

    /** The type and the shape. */
    @Override
    public String toString() {
        return dtype + " " + Arrays.toString(shape);
    }

    private Object cast(String wanted) {
        return Native.get().cast(values, dtype, wanted);
    }
}
