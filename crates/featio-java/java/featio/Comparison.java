package featio;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** What {@code featio compare} says of a result and a reference. */
public final class Comparison {
    private final boolean ok;
    private final String report;
    private final List<String> warnings;

    /** The native library calls this. */
    private Comparison(boolean ok, String report, String[] warnings) {
        this.ok = ok;
        this.report = report;
        this.warnings = Collections.unmodifiableList(Arrays.asList(warnings));
    }

    /** Whether the two match. */
    public boolean ok() {
        return ok;
    }

    /** What came up while reading, as the command prints it. */
    public List<String> warnings() {
        return warnings;
    }

    /** The command's report, which is JSON if the options have {@code --json}. */
    @Override
    public String toString() {
        return report;
    }
}
