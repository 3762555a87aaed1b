package org.erne.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import org.apache.spark.Partitioner;
import org.erne.host.Driver;
import org.erne.host.Shift;

/** A partition for the driver, and one for each subtask that reads a shuffle. */
final class Destinations extends Partitioner {
  private static final long serialVersionUID = 1;

  static final class Order implements Comparator<long[]>, Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public int compare(long[] left, long[] right) {
      return Arrays.compare(left, right);
    }
  }

  private final HashMap<Integer, Integer> firstOfNode = new HashMap<>();
  private int count = 1;

  Destinations(List<Driver.Gang> gangs) {
    firstOfNode.put(Shift.DRIVER, 0);
    for (Driver.Gang gang : gangs) {
      if (gang.inputs.isEmpty()) continue;
      firstOfNode.put(gang.node, count);
      count += gang.assignments.size();
    }
  }

  int first(int node) {
    return firstOfNode.get(node);
  }

  @Override
  public int numPartitions() {
    return count;
  }

  @Override
  public int getPartition(Object key) {
    long[] own = (long[]) key;
    return first((int) own[0]) + (int) own[1];
  }
}
