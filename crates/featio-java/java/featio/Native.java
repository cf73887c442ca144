package featio;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.Locale;

/**
 * The native library, which is carried in the jar. Its methods are reached through {@link #get},
 * so none runs before the library is loaded.
 *
 * <p>{@code values} is a primitive array whose elements have the size of {@code dtype}.
 */
final class Native {
    private static Native loaded;

    private Native() {}

    native Records read(String path, String options);

    native byte[] readBytes(String path);

    native Object cast(Object values, String dtype, String wanted);

    native String[] write(String path, Object values, String dtype, long[] shape, String options);

    native Comparison compareValues(Object values, String dtype, String expected, String options);

    native Comparison compareFiles(String actual, String expected, String options);

    /**
     * Loads the library on first use. In a static initializer, a failure would reach the caller as
     * an Error, and from the second call on without its cause.
     */
    static synchronized Native get() {
        if (loaded == null) {
            load();
            loaded = new Native();
        }
        return loaded;
    }

    /** The system and the processor as {@code uname} spells them, in lower case. */
    private static String platform() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        String processor = System.getProperty("os.arch").toLowerCase(Locale.ROOT);
        return system.replace("mac os x", "darwin") + "-" + processor.replace("amd64", "x86_64");
    }

    private static void load() {
        String name = System.mapLibraryName("featio_java");
        String resource = "native/" + platform() + "/" + name;
        try (InputStream library = Native.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new FeatioException("this featio.jar has no native library for " + platform()
                        + "\nhint: build one on such a machine, with scripts/package");
            }
            loadCopy(library, name);
        } catch (IOException | UnsatisfiedLinkError error) {
            throw new FeatioException("cannot load featio's native library: " + error
                    + "\nhint: it is unpacked into -Djava.io.tmpdir, which must allow programs to run",
                    error);
        }
    }

    /** The system loads only files, so the library is unpacked to a private one for a moment. */
    private static void loadCopy(InputStream library, String name) throws IOException {
        File copy = Files.createTempFile(null, name).toFile();
        try {
            try (OutputStream out = Files.newOutputStream(copy.toPath())) {
                byte[] buffer = new byte[1 << 18];
                for (int count = library.read(buffer); count >= 0; count = library.read(buffer)) {
                    out.write(buffer, 0, count);
                }
            }
            System.load(copy.getAbsolutePath());
        } finally {
            if (!copy.delete()) {
                copy.deleteOnExit();
            }
        }
    }
}
