package org.erne.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.erne.host.Graph;
import org.erne.host.Pack;
import org.erne.host.Parcel;
import org.erne.host.Step;

/** One subtask of a source. */
final class Reader implements SourceReader<Parcel, Split> {
  private final Pack pack;
  private final Graph.Node node;
  private final SourceReaderContext context;
  private final List<byte[]> restored = new ArrayList<>();
  private final ExecutorService waiter = Executors.newSingleThreadExecutor(task -> new Thread(task, "erne-waiter"));
  private CompletableFuture<Void> available = CompletableFuture.completedFuture(null);
  private Subtask subtask;

  Reader(Pack pack, Graph.Node node, SourceReaderContext context) {
    this.pack = pack;
    this.node = node;
    this.context = context;
  }

  @Override
  public void start() {
    subtask =
        new Subtask(pack, node, Fan.taskOfThisThread(), new Step.State(List.of(), restored), context.metricGroup());
    Subtask own = subtask;
    context.metricGroup().setPendingRecordsGauge(() -> own.figure("lag"));
  }

  @Override
  public void addSplits(List<Split> splits) {
    List<byte[]> added = splits.stream().map(split -> split.bytes).collect(Collectors.toList());
    if (subtask == null) {
      restored.addAll(added);
    } else {
      Subtask.judged(() -> subtask.step.addSplits(added));
    }
  }

  @Override
  public InputStatus pollNext(ReaderOutput<Parcel> output) {
    long pause = subtask.poll();
    subtask.step.drain(parcel -> {
      context.metricGroup().getIOMetricGroup().getNumRecordsInCounter().inc(parcel.rows);
      context.metricGroup().getIOMetricGroup().getNumRecordsOutCounter().inc(parcel.rows - 1);
      output.collect(parcel);
    });
    if (pause == Step.FINISHED) return InputStatus.END_OF_INPUT;
    if (pause == 0) return InputStatus.MORE_AVAILABLE;
    if (available.isDone()) available = CompletableFuture.runAsync(subtask.step::await, waiter);
    return InputStatus.NOTHING_AVAILABLE;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return available;
  }

  /** A source gives no parcel at a barrier, so it can do both steps here. */
  @Override
  public List<Split> snapshotState(long checkpoint) {
    return Subtask.judged(() -> {
      subtask.step.prepare(checkpoint, false);
      return subtask.step.save(false).parts.stream().map(Split::new).collect(Collectors.toList());
    });
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    Subtask.judged(() -> subtask.step.confirm(checkpoint));
  }

  @Override
  public void notifyNoMoreSplits() {}

  @Override
  public void close() {
    CompletableFuture.runAsync(() -> {}, waiter).join();
    waiter.shutdown();
    if (subtask != null) subtask.close();
  }
}
