package org.erne.flink;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.erne.host.ErneException;
import org.erne.host.Graph;
import org.erne.host.Job;
import org.erne.host.Lists;
import org.erne.host.Pack;

/** Deals a source's splits out in turn. Its state is all that were found, and those that no reader has yet. */
final class Enumerator implements SplitEnumerator<Split, Split> {
  private final Pack pack;
  private final Graph.Node node;
  private final SplitEnumeratorContext<Split> context;
  private final List<byte[]> known = new ArrayList<>();
  private final List<byte[]> undealt = new ArrayList<>();
  private boolean hasWarned;

  Enumerator(Pack pack, Graph.Node node, SplitEnumeratorContext<Split> context, Split state) {
    this.pack = pack;
    this.node = node;
    this.context = context;
    if (state == null) return;
    known.addAll(Lists.split(Lists.split(state.bytes).get(0)));
    undealt.addAll(Lists.split(Lists.split(state.bytes).get(1)));
  }

  @Override
  public void start() {
    // The first checkpoint must fix where the job starts, so this is not left to another thread.
    Subtask.judged(() -> add(find()));
    if (node.discoveryMillis == 0) return;
    context.callAsync(this::find, (found, failure) -> {
      if (failure == null) add(found);
      // The readers tell of brokers that stay away.
      ErneException own = ErneException.within(failure);
      boolean lasts = failure != null && (own == null || !own.mayPass());
      if (lasts && !hasWarned) Coordinator.warn(pack, "No new splits can be found: " + ErneException.describe(failure));
      hasWarned = lasts;
    }, node.discoveryMillis, node.discoveryMillis);
  }

  private Map.Entry<Integer, List<byte[]>> find() {
    List<byte[]> before;
    synchronized (known) {
      before = List.copyOf(known);
    }
    try (Job job = Job.open(pack)) {
      return Map.entry(before.size(), job.findSplits(node.index, before, text -> Coordinator.warn(pack, text)));
    }
  }

  /** Splits are numbered on from those that were known, so a search that another has overtaken counts for nothing. */
  private void add(Map.Entry<Integer, List<byte[]>> found) {
    synchronized (known) {
      if (found.getKey() != known.size()) return;
      known.addAll(found.getValue());
    }
    undealt.addAll(found.getValue());
    deal();
  }

  private void deal() {
    if (undealt.isEmpty() || context.registeredReaders().size() < context.currentParallelism()) return;
    Map<Integer, List<Split>> hands = new HashMap<>();
    int turn = known.size() - undealt.size();
    for (byte[] split : undealt)
      hands.computeIfAbsent(turn++ % context.currentParallelism(), reader -> new ArrayList<>()).add(new Split(split));
    undealt.clear();
    context.assignSplits(new SplitsAssignment<>(hands));
  }

  @Override
  public void addReader(int subtask) {
    deal();
  }

  @Override
  public void addSplitsBack(List<Split> splits, int subtask) {
    for (Split split : splits) undealt.add(split.bytes);
  }

  @Override
  public void handleSplitRequest(int subtask, String host) {}

  @Override
  public Split snapshotState(long checkpoint) {
    return new Split(Lists.join(List.of(Lists.join(known), Lists.join(undealt))));
  }

  @Override
  public void close() {}
}
