package org.erne.spark;

import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import scala.Enumeration;
import scala.collection.Iterator;

/**
 * Tells Spark that a task which runs again may give other output, as when a topic has grown. Spark then runs all that
 * read the earlier output again too, and never mixes the two.
 */
final class Unrepeatable<T> extends RDD<T> {
  private static final long serialVersionUID = 1;

  private final RDD<T> parent;

  Unrepeatable(RDD<T> parent) {
    super(parent, parent.elementClassTag());
    this.parent = parent;
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext context) {
    return parent.iterator(partition, context);
  }

  @Override
  public Partition[] getPartitions() {
    return parent.partitions();
  }

  @Override
  public Enumeration.Value getOutputDeterministicLevel() {
    return DeterministicLevel.INDETERMINATE();
  }
}
