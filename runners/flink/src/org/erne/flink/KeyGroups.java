package org.erne.flink;

import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.erne.host.Parcel;

/**
 * Flink hashes keys itself. So for each of Erne's key groups this finds a key that falls into Flink's of that number.
 */
final class KeyGroups implements KeySelector<Parcel, Integer> {
  private static final long serialVersionUID = 1;

  private final int[] keys;
  private final int parallelism;

  KeyGroups(int groups, int parallelism) {
    this.parallelism = parallelism;
    keys = new int[groups];
    for (int key = 1, missing = groups; missing > 0; key++) {
      int group = KeyGroupRangeAssignment.assignToKeyGroup(key, groups);
      if (keys[group] != 0) continue;
      keys[group] = key;
      missing--;
    }
  }

  int keyOf(int group) {
    return keys[group];
  }

  Iterable<Integer> groupsOf(int subtask) {
    return KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(keys.length, parallelism, subtask);
  }

  /** One parcel has the rows of all groups of a subtask, and goes by the first. */
  @Override
  public Integer getKey(Parcel parcel) {
    return keyOf(groupsOf(parcel.target).iterator().next());
  }
}
