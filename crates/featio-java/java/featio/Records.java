package featio;

import java.util.AbstractList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * An array whose first axis counts records, with their labels, ids and sources. It lives on Java's
 * heap, never changes and needs no closing.
 *
 * <p>Each method that gives values gives a new array of all of them, in C order. They are converted
 * as by {@code --dtype}: to the nearest float, or to an integer only if that is exact.
 */
public final class Records {
    /** A primitive array whose elements have the size of {@code dtype}. */
    final Object values;

    private final String dtype;
    private final long[] shape;
    private final List<String> classes;
    private final int[] labelIds;
    private final List<String> sources;
    private final int[] sourceIds;
    private final List<String> ids;
    private final List<String> warnings;

    /** The native library calls this. */
    private Records(
            Object values,
            String dtype,
            long[] shape,
            String[] classes,
            int[] labelIds,
            String[] sources,
            int[] sourceIds,
            String[] ids,
            String[] warnings) {
        this.values = values;
        this.dtype = dtype;
        this.shape = shape;
        this.classes = fixed(classes);
        this.labelIds = labelIds;
        this.sources = fixed(sources);
        this.sourceIds = sourceIds;
        this.ids = fixed(ids);
        this.warnings = fixed(warnings);
    }

    private static List<String> fixed(String[] strings) {
        return Collections.unmodifiableList(Arrays.asList(strings));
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
        return new AbstractList<String>() {
            @Override
            public String get(int record) {
                return classes.get(labelIds[record]);
            }

            @Override
            public int size() {
                return labelIds.length;
            }
        };
    }

    /**
     * The labels that {@link #labelIds} index. Unless {@code --classes} or the file fixes them, they
     * are the labels present, so ids differ from one set of files to the next.
     */
    public List<String> classes() {
        return classes;
    }

    /** Each record's position in {@link #classes}, or an empty array if they have no labels. */
    public int[] labelIds() {
        return labelIds.clone();
    }

    /** The names of the files, or of a container's arrays, that {@link #sourceIds} index. */
    public List<String> sources() {
        return sources;
    }

    /** Each record's position in {@link #sources}. */
    public int[] sourceIds() {
        return sourceIds.clone();
    }

    /** Each record's id, or an empty list if they have none. */
    public List<String> ids() {
        return ids;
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
