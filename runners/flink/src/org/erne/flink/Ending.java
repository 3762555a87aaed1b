package org.erne.flink;

import java.lang.reflect.Field;
import java.util.Optional;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.scheduler.GlobalFailureHandler;
import org.apache.flink.runtime.scheduler.SchedulerBase;
import org.erne.host.Conductor;

/**
 * How a job has ended. Flink does not tell a coordinator that, and `flink run` cannot submit a JobStatusHook of the
 * job's own classes. So it is read from the scheduler, which the coordinator's context holds to report failures to.
 */
final class Ending {
  final Conductor.End how;
  final String cause;

  private Ending(Conductor.End how, Throwable failure) {
    Throwable innermost = failure;
    while (innermost != null && innermost.getCause() != null) innermost = innermost.getCause();
    this.how = how;
    this.cause = innermost != null ? innermost.toString() : "";
  }

  /** None for the adaptive scheduler, whose restarts could not be told from a job's end. */
  static Optional<SchedulerBase> schedulerOf(OperatorCoordinator.Context context) {
    return held(context, GlobalFailureHandler.class)
        .flatMap(
            own -> own instanceof SchedulerBase ? Optional.of((SchedulerBase) own) : held(own, SchedulerBase.class));
  }

  /** None if the job goes on under another JobManager. */
  static Optional<Ending> of(SchedulerBase scheduler) {
    switch (scheduler.requestJobStatus()) {
      case FINISHED:
        return Optional.of(new Ending(Conductor.End.FINISHED, null));
      case CANCELED:
        return Optional.of(new Ending(Conductor.End.CANCELED, null));
      case FAILED:
        return Optional.of(new Ending(Conductor.End.FAILED, scheduler.getExecutionGraph().getFailureCause()));
      default:
        return Optional.empty();
    }
  }

  private static <T> Optional<T> held(Object holder, Class<T> type) {
    for (Field field : holder.getClass().getDeclaredFields()) {
      if (!type.isAssignableFrom(field.getType())) continue;
      try {
        field.setAccessible(true);
        return Optional.ofNullable(type.cast(field.get(holder)));
      } catch (IllegalAccessException closed) {
        break;
      }
    }
    return Optional.empty();
  }
}
