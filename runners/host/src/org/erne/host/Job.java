package org.erne.host;

import com.sun.jna.Pointer;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A planned job. All its tasks in one JVM share it, since planning may ask a database or list a bucket. */
public final class Job implements AutoCloseable {
  private static final Map<UUID, Job> OPEN = new HashMap<>();
  private static final long STACK_BYTES = 16L << 20;

  private final Pack pack;
  private int users;
  private Pointer pointer;

  private Job(Pack pack) {
    this.pack = pack;
  }

  public static Job open(Pack pack) {
    Job job;
    synchronized (OPEN) {
      job = OPEN.computeIfAbsent(pack.id, id -> new Job(pack));
      job.users++;
    }
    try {
      job.pointer();
      return job;
    } catch (RuntimeException | LinkageError failure) {
      job.close();
      throw failure;
    }
  }

  synchronized Pointer pointer() {
    if (pointer == null) {
      pointer = withDeepStack(() -> {
        try (Reply reply = new Reply()) {
          return reply.checked(
              Abi.erne_job_open(pack.bytes, pack.bytes.length, pack.parallelism, pack.keyGroups, reply.pointer));
        }
      });
    }
    return pointer;
  }

  /** Erne's limits on nesting are for the stack of a native program, and a JVM's threads have less. */
  static <T> T withDeepStack(Supplier<T> work) {
    try {
      return CompletableFuture.supplyAsync(work, task -> new Thread(null, task, "erne-planner", STACK_BYTES).start())
          .join();
    } catch (CompletionException failure) {
      throw failure.getCause() instanceof ErneException ? (ErneException) failure.getCause() : failure;
    }
  }

  public Graph graph() {
    try (Reply reply = new Reply()) {
      Abi.erne_job_graph(pointer(), reply.pointer);
      return new Graph(Lists.split(reply.bytes()));
    }
  }

  /** Those of a source beyond the ones that this gave before. */
  public List<byte[]> findSplits(int node, Collection<byte[]> known, Consumer<String> warnings) {
    byte[] list = Lists.join(known);
    try (Reply reply = new Reply()) {
      Abi.erne_job_splits(pointer(), node, list, list.length, reply.pointer);
      List<byte[]> result = Lists.split(reply.bytes());
      if (result.get(1).length > 0) warnings.accept(Lists.text(result.get(1)));
      return Lists.split(result.get(0));
    }
  }

  @Override
  public void close() {
    synchronized (OPEN) {
      if (--users > 0) return;
      OPEN.remove(pack.id);
    }
    if (pointer != null) Abi.erne_job_close(pointer);
  }
}
