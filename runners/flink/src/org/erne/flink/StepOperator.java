package org.erne.flink;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.erne.host.Graph;
import org.erne.host.Pack;
import org.erne.host.Parcel;
import org.erne.host.Step;

/** A policy, a sink's writer or its committer. */
final class StepOperator extends Fan {
  private static final long serialVersionUID = 1;
  private static final long LONGEST_YIELD_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final Pack pack;
  private final Graph.Node node;
  /** Of a policy. */
  private final KeyGroups keyGroups;

  private transient ListState<byte[]> shared;
  private transient ValueState<byte[]> part;
  private transient Subtask subtask;
  private transient MailboxExecutor mailbox;
  private transient ScheduledFuture<?> timer;
  private transient long timerDue;
  private transient boolean hasYieldedInVain;
  private transient boolean isSavepoint;
  /** No record may follow: the input has ended, or the job stops with a savepoint. */
  private transient boolean isFinished;
  private transient boolean isStopping;

  StepOperator(Pack pack, Graph.Node node, KeyGroups keyGroups) {
    this.pack = pack;
    this.node = node;
    this.keyGroups = keyGroups;
  }

  @Override
  public void setMailboxExecutor(MailboxExecutor executor) {
    super.setMailboxExecutor(executor);
    mailbox = executor;
  }

  private Iterable<Integer> ownGroups() {
    return keyGroups != null ? keyGroups.groupsOf(getRuntimeContext().getTaskInfo().getIndexOfThisSubtask())
                             : List.of();
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    shared = context.getOperatorStateStore().getUnionListState(
        new ListStateDescriptor<>("shared", BytePrimitiveArraySerializer.INSTANCE));
    if (keyGroups != null)
      part = context.getKeyedStateStore().getState(
          new ValueStateDescriptor<>("part", BytePrimitiveArraySerializer.INSTANCE));
  }

  @Override
  public void open() throws Exception {
    Step.State state = new Step.State(new ArrayList<>(), new ArrayList<>());
    shared.get().forEach(state.shared::add);
    for (int group : ownGroups()) {
      setCurrentKey(keyGroups.keyOf(group));
      byte[] saved = part.value();
      state.parts.add(saved != null ? saved : new byte[0]);
    }
    subtask = new Subtask(pack, node, getContainingTask(), state, getMetricGroup());
    wakeIn(0);
  }

  @Override
  public void processElement(StreamRecord<Parcel> record) throws Exception {
    countIn(record.getValue());
    Subtask.judged(() -> subtask.step.take(record.getValue()));
    // A barrier may be behind these rows, so the wait for a checkpoint has an end.
    for (long begun = System.nanoTime(); work() == Step.OVERFULL && !hasYieldedInVain;) {
      if (!mailbox.tryYield()) Thread.sleep(1);
      hasYieldedInVain = System.nanoTime() - begun > LONGEST_YIELD_NANOS;
    }
  }

  private long work() {
    if (isFinished || isStopping) return 0;
    subtask.step.drain(this::send);
    long pause = subtask.poll();
    subtask.step.drain(this::send);
    wakeIn(pause < 0 ? 100 : (pause + 999) / 1000);
    return pause;
  }

  private void wakeIn(long millis) {
    long due = getProcessingTimeService().getCurrentProcessingTime() + millis;
    if (timer != null && timerDue <= due + 1) return;
    if (timer != null) timer.cancel(false);
    timerDue = due;
    timer = getProcessingTimeService().registerTimer(due, time -> {
      if (time == timerDue) timer = null;
      work();
    });
  }

  @Override
  public void finish() {
    isFinished = true;
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    // Notices that are not sent would be in no state after this barrier.
    if (!isFinished) subtask.step.drain(this::send);
    Subtask.judged(() -> subtask.step.prepare(checkpoint, isFinished));
    subtask.step.drain(this::send);
  }

  @Override
  public OperatorSnapshotFutures snapshotState(
      long checkpoint, long time, CheckpointOptions options, CheckpointStreamFactory factory) throws Exception {
    isSavepoint = options.getCheckpointType().isSavepoint();
    isStopping = isSavepoint && ((SavepointType) options.getCheckpointType()).isSynchronous();
    return super.snapshotState(checkpoint, time, options, factory);
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    Step.State state = Subtask.judged(() -> subtask.step.save(isSavepoint));
    shared.update(state.shared);
    Iterator<byte[]> parts = state.parts.iterator();
    for (int group : ownGroups()) {
      setCurrentKey(keyGroups.keyOf(group));
      part.update(parts.hasNext() ? parts.next() : null);
    }
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    Subtask.judged(() -> subtask.step.confirm(checkpoint));
    hasYieldedInVain = false;
    work();
  }

  @Override
  public void close() throws Exception {
    if (subtask != null) subtask.close();
    subtask = null;
    super.close();
  }
}
