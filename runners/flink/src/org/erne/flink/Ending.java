package org.erne.flink;

import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.JobStatusHook;

/**
 * Tells the coordinator how its job has ended, which Flink does not. After a submission over REST, Flink calls it with a
 * class loader that is closed and is not the coordinator's. So it uses no other class of Erne's, and leaves its word in
 * a system property.
 */
final class Ending implements JobStatusHook {
  private static final long serialVersionUID = 1;

  /** The name of a Conductor.End, and the cause of a failure. Null if the job has not ended. */
  static String[] take(JobID job) {
    String word = System.clearProperty(propertyOf(job));
    return word != null ? word.split(" ", 2) : null;
  }

  private static String propertyOf(JobID job) {
    return "erne.ending." + job;
  }

  @Override
  public void onCreated(JobID job) {}

  @Override
  public void onFinished(JobID job) {
    System.setProperty(propertyOf(job), "FINISHED ");
  }

  @Override
  public void onFailed(JobID job, Throwable failure) {
    Throwable cause = failure;
    while (cause != null && cause.getCause() != null) cause = cause.getCause();
    System.setProperty(propertyOf(job), "FAILED " + cause);
  }

  @Override
  public void onCanceled(JobID job) {
    System.setProperty(propertyOf(job), "CANCELED ");
  }
}
