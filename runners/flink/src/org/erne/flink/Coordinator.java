package org.erne.flink;

import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.flink.core.execution.CheckpointType;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.CoordinationRequest;
import org.apache.flink.runtime.operators.coordination.CoordinationRequestHandler;
import org.apache.flink.runtime.operators.coordination.CoordinationResponse;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.runtime.operators.coordination.OperatorEvent;
import org.erne.host.Conductor;
import org.erne.host.ErneException;
import org.erne.host.Job;
import org.erne.host.Pack;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the conductor on a thread of its own, tells it what Flink does, and takes the checkpoints that it asks for. */
final class Coordinator implements OperatorCoordinator, CoordinationRequestHandler {
  private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);
  private static final long TICK_MILLIS = 20;
  /** For the enumerators, which Flink makes elsewhere in the JobManager. */
  private static final Map<UUID, Coordinator> RUNNING = new ConcurrentHashMap<>();

  private final Context context;
  private final Pack pack;
  private final boolean keepsCheckpoints;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "erne-conductor"));
  /** Only that thread uses the rest. */
  private byte[] restored = new byte[0];
  private Job job;
  private Conductor conductor;
  private boolean isTriggering;
  private String cause = "";

  private Coordinator(Context context, Pack pack, boolean keepsCheckpoints) {
    this.context = context;
    this.pack = pack;
    this.keepsCheckpoints = keepsCheckpoints;
    RUNNING.put(pack.id(), this);
  }

  static void warn(Pack pack, String text) {
    Coordinator own = RUNNING.get(pack.id());
    if (own != null) own.tell(conductor -> conductor.say(text));
  }

  private Conductor conductor() {
    if (job == null) job = Job.open(pack);
    if (conductor == null) conductor = new Conductor(job, restored);
    return conductor;
  }

  private <T> CompletableFuture<T> ask(Function<Conductor, T> work) {
    try {
      return CompletableFuture.supplyAsync(() -> work.apply(conductor()), thread);
    } catch (RejectedExecutionException closed) {
      return CompletableFuture.failedFuture(closed);
    }
  }

  private void tell(Consumer<Conductor> work) {
    ask(own -> {
      work.accept(own);
      return null;
    }).exceptionally(failure -> {
      ErneException own = ErneException.within(failure);
      if (!thread.isShutdown())
        context.failJob(own != null && own.mayPass() ? own : new SuppressRestartsException(failure));
      return null;
    });
  }

  @Override
  public void start() {
    if (Ending.schedulerOf(context).isEmpty()) {
      context.failJob(new SuppressRestartsException(
          new IllegalStateException("Erne needs Flink's default scheduler; set `jobmanager.scheduler` to Default")));
      return;
    }
    tell(own -> {});
    thread.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void tick() {
    if (conductor == null) return;
    flushLog();
    if (isTriggering || context.getCheckpointCoordinator().getNumberOfPendingCheckpoints() > 0
        || !conductor.wantsCheckpoint())
      return;
    isTriggering = true;
    // One that fails, as when a task is still starting, is asked for again.
    context.getCheckpointCoordinator().triggerCheckpoint(CheckpointType.CONFIGURED).whenComplete((done, failure) -> {
      // Flink completes it just before it tells the coordinators.
      if (done != null) notifyCheckpointComplete(done.getCheckpointID());
      tell(own -> isTriggering = false);
    });
  }

  private void flushLog() {
    String text = conductor.takeLog();
    if (!text.isEmpty()) LOG.info("{}", text.stripTrailing());
  }

  @Override
  public CompletableFuture<CoordinationResponse> handleCoordinationRequest(CoordinationRequest request) {
    return ask(own -> Message.answer(own.hear(((Message) request).bytes)));
  }

  @Override
  public void checkpointCoordinator(long checkpoint, CompletableFuture<byte[]> result) {
    ask(own -> own.begin(checkpoint)).whenComplete((state, failure) -> {
      if (failure == null) result.complete(state);
      if (failure != null) result.completeExceptionally(failure);
    });
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    tell(own -> own.complete(checkpoint));
  }

  @Override
  public void resetToCheckpoint(long checkpoint, byte[] state) {
    thread.execute(() -> {
      if (state != null) restored = state;
      if (conductor != null) restart();
    });
  }

  @Override
  public void subtaskReset(int subtask, long checkpoint) {
    tell(own -> restart());
  }

  private void restart() {
    conductor.restart(cause);
    cause = "";
  }

  @Override
  public void executionAttemptFailed(int subtask, int attempt, Throwable failure) {
    tell(own
        -> cause = failure != null ? ErneException.describe(failure) : "a task has failed, or a TaskManager is gone");
  }

  @Override
  public void executionAttemptReady(int subtask, int attempt, SubtaskGateway gateway) {}

  @Override
  public void handleEventFromOperator(int subtask, int attempt, OperatorEvent event) {}

  @Override
  public void close() {
    RUNNING.remove(pack.id(), this);
    Optional<Ending> ending = Ending.schedulerOf(context).flatMap(Ending::of);
    // The last events must be out before the job's classes are unloaded, or its process ends.
    CompletableFuture.runAsync(() -> leave(ending), thread).completeOnTimeout(null, 1, TimeUnit.MINUTES).join();
  }

  private void leave(Optional<Ending> ending) {
    thread.shutdownNow();
    Thread.interrupted();
    try (Job planned = job; Conductor own = conductor) {
      if (planned == null || own == null) return;
      ending.ifPresent(end -> own.end(end.how, end.cause, keepsCheckpoints));
      flushLog();
    }
  }

  static final class Provider implements OperatorCoordinator.Provider {
    private static final long serialVersionUID = 1;

    private final OperatorID id;
    private final Pack pack;
    private final boolean keepsCheckpoints;

    Provider(OperatorID id, Pack pack, boolean keepsCheckpoints) {
      this.id = id;
      this.pack = pack;
      this.keepsCheckpoints = keepsCheckpoints;
    }

    @Override
    public OperatorID getOperatorId() {
      return id;
    }

    @Override
    public OperatorCoordinator create(Context context) {
      return new Coordinator(context, pack, keepsCheckpoints);
    }
  }
}
