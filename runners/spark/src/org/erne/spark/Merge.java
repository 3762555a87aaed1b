package org.erne.spark;

import java.util.Arrays;
import java.util.Iterator;
import java.util.NoSuchElementException;
import scala.Tuple2;

/** Two sorted runs of shipments as one. */
final class Merge implements Iterator<Tuple2<long[], byte[]>> {
  private final Iterator<Tuple2<long[], byte[]>> left;
  private final Iterator<Tuple2<long[], byte[]>> right;
  private Tuple2<long[], byte[]> nextLeft;
  private Tuple2<long[], byte[]> nextRight;

  Merge(Iterator<Tuple2<long[], byte[]>> left, Iterator<Tuple2<long[], byte[]>> right) {
    this.left = left;
    this.right = right;
  }

  @Override
  public boolean hasNext() {
    if (nextLeft == null && left.hasNext()) nextLeft = left.next();
    if (nextRight == null && right.hasNext()) nextRight = right.next();
    return nextLeft != null || nextRight != null;
  }

  @Override
  public Tuple2<long[], byte[]> next() {
    if (!hasNext()) throw new NoSuchElementException();
    boolean isLeft = nextRight == null || (nextLeft != null && Arrays.compare(nextLeft._1(), nextRight._1()) <= 0);
    Tuple2<long[], byte[]> given = isLeft ? nextLeft : nextRight;
    if (isLeft) nextLeft = null;
    if (!isLeft) nextRight = null;
    return given;
  }
}
