package org.erne.host;

import com.sun.jna.Pointer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** One subtask of a node. One thread uses it, apart from {@link #await}. */
public final class Step implements AutoCloseable {
  /** What {@link #poll} returns in place of microseconds. */
  public static final long FINISHED = -1;
  public static final long OVERFULL = -2;

  /** The way to the job's conductor. */
  public interface Line {
    byte[] ask(byte[] message) throws Exception;
  }

  /** What every subtask gets back, and what is dealt out among them. */
  public static final class State {
    public final List<byte[]> shared;
    public final List<byte[]> parts;

    public State(List<byte[]> shared, List<byte[]> parts) {
      this.shared = shared;
      this.parts = parts;
    }
  }

  private final Job job;
  private final Reply reply = new Reply();
  /** Native code calls it for as long as the step lives. */
  private final Abi.Exchange exchange;
  private final Pointer pointer;
  private final Watchdog watchdog;
  private final long[] facts = new long[3];

  public Step(Pack pack, int node, int subtask, int attempt, State state, Line line, BooleanSupplier isGivenUp) {
    exchange = (context, message, size, answer) -> answer(answer, () -> line.ask(message.getByteArray(0, (int) size)));
    byte[] saved = Lists.join(List.of(Lists.join(state.shared), Lists.join(state.parts)));
    job = Job.open(pack);
    try {
      pointer = reply.checked(Abi.erne_step_open(
          job.pointer(), node, subtask, attempt, saved, saved.length, exchange, null, reply.pointer));
    } catch (ErneException failure) {
      reply.close();
      job.close();
      throw failure;
    }
    watchdog = new Watchdog(isGivenUp, () -> Abi.erne_step_abandon(pointer));
  }

  private static void answer(Pointer reply, Callable<byte[]> ask) {
    try {
      byte[] bytes = ask.call();
      Abi.erne_reply_set(reply, 0, bytes, bytes.length);
    } catch (Exception failure) {
      if (failure instanceof InterruptedException) Thread.currentThread().interrupt();
      byte[] text = ErneException.describe(failure).getBytes(StandardCharsets.UTF_8);
      Abi.erne_reply_set(reply, ErneException.MAY_PASS, text, text.length);
    }
  }

  public void addSplits(List<byte[]> splits) {
    byte[] list = Lists.join(splits);
    Abi.erne_step_add_splits(pointer, list, list.length, reply.pointer);
    reply.check();
  }

  public void take(Parcel parcel) {
    Pointer own = parcel.pointer != null
        ? parcel.pointer
        : reply.checked(Abi.erne_parcel_decode(job.pointer(), parcel.bytes(), parcel.bytes().length, reply.pointer));
    Abi.erne_step_take(pointer, own, reply.pointer);
    if (parcel.pointer == null) Abi.erne_parcel_free(own);
    reply.check();
  }

  /** Does some of its own work, and returns the microseconds until there is more. */
  public long poll() {
    return reply.checked(Abi.erne_step_poll(pointer, reply.pointer));
  }

  /** Returns after that time, or when there are rows to read. */
  public void await() {
    Abi.erne_step_wait(pointer);
  }

  /** Passes on what the calls so far have given. */
  public void drain(Consumer<Parcel> receiver) {
    for (Pointer next; (next = Abi.erne_step_next(pointer, facts)) != null;) {
      try {
        receiver.accept(new Parcel(facts, next));
      } finally {
        Abi.erne_parcel_free(next);
      }
    }
  }

  public void prepare(long checkpoint, boolean isFinal) {
    Abi.erne_step_prepare(pointer, checkpoint, isFinal ? 1 : 0, reply.pointer);
    reply.check();
  }

  public State save(boolean isSavepoint) {
    Abi.erne_step_save(pointer, isSavepoint ? 1 : 0, reply.pointer);
    List<byte[]> halves = Lists.split(reply.bytes());
    return new State(Lists.split(halves.get(0)), Lists.split(halves.get(1)));
  }

  public void confirm(long checkpoint) {
    Abi.erne_step_confirm(pointer, checkpoint, reply.pointer);
    reply.check();
  }

  /** Each is a block, a name and a number. */
  public List<List<String>> figures() {
    Abi.erne_step_figures(pointer, reply.pointer);
    return Lists.split(reply.bytes()).stream().map(Lists::texts).collect(Collectors.toList());
  }

  /** No other thread may be in {@link #await} by now. */
  @Override
  public void close() {
    watchdog.close();
    Abi.erne_step_close(pointer);
    reply.close();
    job.close();
  }
}
