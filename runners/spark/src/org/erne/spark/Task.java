package org.erne.spark;

import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.erne.host.Job;
import org.erne.host.Pack;
import org.erne.host.Shift;
import scala.Tuple2;

/** The shipments of one shift, which does its work as Spark asks for them. */
final class Task implements Iterator<Tuple2<long[], byte[]>> {
  /** An executor plans the job once, and keeps it for all rounds. */
  private static Job job;

  private final TaskContext context = TaskContext.get();
  private final Shift shift;
  private final Iterator<Tuple2<long[], byte[]>> input;
  private Tuple2<long[], byte[]> next;
  private boolean hasWork = true;

  Task(Pack pack, byte[] assignment, Iterator<Tuple2<long[], byte[]>> input) {
    this.input = input;
    shift = new Shift(jobOf(pack), assignment, context::isInterrupted);
    context.addTaskCompletionListener((TaskCompletionListener) ended -> shift.close());
  }

  private static synchronized Job jobOf(Pack pack) {
    if (job == null) job = Job.open(pack);
    return job;
  }

  @Override
  public boolean hasNext() {
    while (next == null) {
      context.killTaskIfInterrupted();
      long[] key = new long[Shift.KEY_LENGTH];
      byte[] shipment = shift.next(key);
      if (shipment != null) {
        next = new Tuple2<>(key, shipment);
      } else if (input.hasNext()) {
        shift.take(input.next()._2());
      } else if (hasWork) {
        hasWork = shift.work();
      } else {
        return false;
      }
    }
    return true;
  }

  @Override
  public Tuple2<long[], byte[]> next() {
    if (!hasNext()) throw new NoSuchElementException();
    Tuple2<long[], byte[]> given = next;
    next = null;
    return given;
  }
}
