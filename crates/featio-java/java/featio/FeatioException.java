package featio;

/** Any failure of featio. The message is the command's, with the file, the place and any hint. */
public class FeatioException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** A failure with this message. */
    public FeatioException(String message) {
        super(message);
    }

    /** A failure with this message, brought about by {@code cause}. */
    public FeatioException(String message, Throwable cause) {
        super(message, cause);
    }
}
