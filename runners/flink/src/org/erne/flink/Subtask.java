package org.erne.flink;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.util.SerializedValue;
import org.erne.host.ErneException;
import org.erne.host.Graph;
import org.erne.host.Pack;
import org.erne.host.Step;

/** A step in a task of Flink: its line to the conductor, its metrics, and what its failures mean. */
final class Subtask implements AutoCloseable {
  private static final long NANOS_BETWEEN_FIGURES = TimeUnit.MILLISECONDS.toNanos(500);
  private static final long PATIENCE_SECONDS = 60;

  final Step step;
  private final MetricGroup metrics;
  /** By block and name. Flink's reporters read them from their own threads. */
  private final Map<List<String>, Long> figures = new ConcurrentHashMap<>();
  private long figuresDue = System.nanoTime();

  Subtask(Pack pack, Graph.Node node, StreamTask<?, ?> task, Step.State state, MetricGroup operatorMetrics) {
    var info = task.getEnvironment().getTaskInfo();
    if (info.getNumberOfParallelSubtasks() != node.parallelism) {
      throw new SuppressRestartsException(new IllegalStateException(String.format(
          "Flink gave %s %d subtasks, and the job was planned for %d; to rescale it, submit it again from a savepoint",
          node.name, info.getNumberOfParallelSubtasks(), node.parallelism)));
    }
    var gateway = task.getEnvironment().getOperatorCoordinatorEventGateway();
    OperatorID conductor = ConductorOperator.id();
    Step.Line line = message
        -> Message.bytesOf(gateway.sendRequestToCoordinator(conductor, new SerializedValue<>(new Message(message)))
                .get(PATIENCE_SECONDS, TimeUnit.SECONDS));
    step = judged(()
                      -> new Step(pack, node.index, info.getIndexOfThisSubtask(), info.getAttemptNumber(), state, line,
                          task::isCanceled));
    metrics = operatorMetrics.addGroup("erne");
  }

  /** A bad row or a wrong option would only fail again, so it ends the job at once. */
  static <T> T judged(Supplier<T> work) {
    try {
      return work.get();
    } catch (ErneException failure) {
      throw failure.mayPass() ? failure : new SuppressRestartsException(failure);
    }
  }

  static void judged(Runnable work) {
    judged(() -> {
      work.run();
      return null;
    });
  }

  long poll() {
    if (System.nanoTime() - figuresDue >= 0) publishFigures();
    return judged(step::poll);
  }

  void publishFigures() {
    figuresDue = System.nanoTime() + NANOS_BETWEEN_FIGURES;
    Map<List<String>, Long> sums = new HashMap<>();
    for (List<String> figure : step.figures()) sums.merge(figure.subList(0, 2), Long.valueOf(figure.get(2)), Long::sum);
    sums.forEach((key, value) -> {
      if (figures.put(key, value) == null)
        metrics.addGroup("block", key.get(0)).gauge(key.get(1), (Gauge<Long>) () -> figures.get(key));
    });
  }

  /** Of all blocks, or 0. */
  long figure(String name) {
    return figures.entrySet()
        .stream()
        .filter(entry -> entry.getKey().get(1).equals(name))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  @Override
  public void close() {
    step.close();
  }
}
