package org.erne.flinksql;

/** Flink will not take a statement, or the job as a whole. */
final class Refusal extends Exception {
  private static final long serialVersionUID = 1;

  /** `what` is the number of the statement, or "job". */
  Refusal(Object what, String reason) {
    super(what + "\n" + reason);
  }

  /** The innermost cause says most. The outer ones list a table's options, with their passwords. */
  static String reasonOf(Throwable failure) {
    Throwable cause = failure;
    while (cause.getCause() != null && cause.getCause().getMessage() != null) cause = cause.getCause();
    // A parser lists hundreds of tokens that it would have liked.
    return String.valueOf(cause.getMessage()).split("\\s*Was expecting one of:")[0];
  }
}
