package org.erne.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.PartitionPruningRDD;
import org.erne.host.Driver;
import org.erne.host.Pack;
import org.erne.host.Shift;
import scala.Tuple2;
import scala.runtime.AbstractFunction1;

/** One round as a graph of RDDs. Each gang writes one shuffle, so it runs once however many read it. */
final class Round {
  private final Destinations destinations;
  private final List<JavaPairRDD<long[], byte[]>> outputs = new ArrayList<>();

  Round(JavaSparkContext spark, Pack pack, List<Driver.Gang> gangs) {
    destinations = new Destinations(gangs);
    for (Driver.Gang gang : gangs) {
      int subtasks = gang.assignments.size();
      JavaRDD<byte[]> assignments = spark.parallelize(gang.assignments, subtasks);
      JavaRDD<Tuple2<long[], byte[]>> given = gang.inputs.isEmpty()
          ? assignments.mapPartitions(own -> new Task(pack, own.next(), Collections.emptyIterator()))
          : assignments.zipPartitions(
                inputOf(gang.node, subtasks, gang.inputs), (own, input) -> new Task(pack, own.next(), input));
      outputs.add(JavaPairRDD.fromJavaRDD(new Unrepeatable<>(given.rdd()).toJavaRDD())
              .setName("Erne's node " + gang.node)
              .repartitionAndSortWithinPartitions(destinations, new Destinations.Order()));
    }
  }

  /** All that is for the driver, in one sorted partition. */
  JavaPairRDD<long[], byte[]> forDriver() {
    List<Integer> all = new ArrayList<>();
    while (all.size() < outputs.size()) all.add(all.size());
    return inputOf(Shift.DRIVER, 1, all);
  }

  private JavaPairRDD<long[], byte[]> inputOf(int node, int subtasks, List<Integer> gangs) {
    JavaRDD<Tuple2<long[], byte[]>> merged = null;
    for (int gang : gangs) {
      JavaRDD<Tuple2<long[], byte[]>> own =
          PartitionPruningRDD.create(outputs.get(gang).rdd(), new Within(destinations.first(node), subtasks))
              .toJavaRDD();
      merged = merged == null ? own : merged.zipPartitions(own, Merge::new);
    }
    return JavaPairRDD.fromJavaRDD(merged);
  }

  private static final class Within extends AbstractFunction1<Object, Object> implements Serializable {
    private static final long serialVersionUID = 1;

    private final int first;
    private final int count;

    Within(int first, int count) {
      this.first = first;
      this.count = count;
    }

    @Override
    public Object apply(Object partition) {
      return (int) partition >= first && (int) partition < first + count;
    }
  }
}
