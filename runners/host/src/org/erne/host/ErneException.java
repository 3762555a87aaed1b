package org.erne.host;

/** A failure as Erne words it, with its place and advice and without secrets. */
public final class ErneException extends RuntimeException {
  private static final long serialVersionUID = 1;
  static final int FAILED = 1;
  static final int MAY_PASS = 3;

  private final int status;

  ErneException(int status, String message) {
    super(message.stripTrailing());
    this.status = status;
  }

  /** The innermost that led to a failure, or null. */
  public static ErneException within(Throwable failure) {
    ErneException found = null;
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof ErneException) found = (ErneException) cause;
    }
    return found;
  }

  /** What to tell a user of any failure. */
  public static String describe(Throwable failure) {
    if (within(failure) != null) return within(failure).getMessage() + "\n";
    Throwable cause = failure;
    while (cause.getCause() != null) cause = cause.getCause();
    return cause.toString().lines().findFirst().orElse("");
  }

  /** Whether the same work might succeed later. */
  public boolean mayPass() {
    return status == MAY_PASS;
  }

  public int exitStatus() {
    return mayPass() ? FAILED : status;
  }
}
