package org.erne.spark;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.erne.host.Lists;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.runtime.AbstractFunction1;
import scala.runtime.AbstractFunction2;
import scala.runtime.BoxedUnit;

/**
 * Brings shipments to the driver. All come by one job of Spark, so they are of one run of each task, and the driver
 * sees none before it has all. Many go by its disk, in pieces.
 */
final class Delivery {
  private static final int PIECE_BYTES = 16 << 20;

  private Delivery() {}

  static void deliver(JavaPairRDD<long[], byte[]> shipments, Consumer<byte[]> receiver) throws IOException {
    JavaPairRDD<Integer, byte[]> pieces = shipments.values().mapPartitionsToPair(Pieces::new);
    Tuple2<Integer, byte[]> last = pieces.mapPartitions(Delivery::lastOf).collect().get(0);
    if (last._1() == 0) {
      Lists.split(last._2()).forEach(receiver);
      return;
    }
    int count = last._1() + 1;
    JavaRDD<byte[]> spread = pieces.repartitionAndSortWithinPartitions(new ByPiece(count)).values();
    Path directory = Files.createTempDirectory("erne-round");
    try {
      spread.context().runJob(spread.rdd(), new Joining(), new Spooling(directory), ClassTag.apply(byte[].class));
      for (int index = 0; index < count; index++) {
        for (byte[] piece : Lists.split(Files.readAllBytes(fileOf(directory, index))))
          Lists.split(piece).forEach(receiver);
      }
    } finally {
      for (int index = 0; index < count; index++) Files.deleteIfExists(fileOf(directory, index));
      Files.delete(directory);
    }
  }

  private static Path fileOf(Path directory, Object index) {
    return directory.resolve(index.toString());
  }

  private static Iterator<Tuple2<Integer, byte[]>> lastOf(Iterator<Tuple2<Integer, byte[]>> pieces) {
    Tuple2<Integer, byte[]> last = new Tuple2<>(0, new byte[0]);
    while (pieces.hasNext()) last = pieces.next();
    return List.of(last).iterator();
  }

  /** Numbered lists of shipments. */
  private static final class Pieces implements Iterator<Tuple2<Integer, byte[]>> {
    private final Iterator<byte[]> shipments;
    private int number;

    Pieces(Iterator<byte[]> shipments) {
      this.shipments = shipments;
    }

    @Override
    public boolean hasNext() {
      return shipments.hasNext();
    }

    @Override
    public Tuple2<Integer, byte[]> next() {
      List<byte[]> piece = new ArrayList<>();
      for (long bytes = 0; bytes < PIECE_BYTES && shipments.hasNext(); bytes += piece.get(piece.size() - 1).length)
        piece.add(shipments.next());
      return new Tuple2<>(number++, Lists.join(piece));
    }
  }

  /** If tasks have run again since the pieces were counted, there may be more, and the last partition takes those. */
  private static final class ByPiece extends Partitioner {
    private static final long serialVersionUID = 1;

    private final int count;

    ByPiece(int count) {
      this.count = count;
    }

    @Override
    public int numPartitions() {
      return count;
    }

    @Override
    public int getPartition(Object number) {
      return Math.min((int) number, count - 1);
    }
  }

  private static final class Joining
      extends AbstractFunction1<scala.collection.Iterator<byte[]>, byte[]> implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public byte[] apply(scala.collection.Iterator<byte[]> pieces) {
      List<byte[]> all = new ArrayList<>();
      while (pieces.hasNext()) all.add(pieces.next());
      return Lists.join(all);
    }
  }

  private static final class Spooling extends AbstractFunction2<Object, byte[], BoxedUnit> {
    private final Path directory;

    Spooling(Path directory) {
      this.directory = directory;
    }

    @Override
    public BoxedUnit apply(Object index, byte[] pieces) {
      try {
        Files.write(fileOf(directory, index), pieces);
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
      return BoxedUnit.UNIT;
    }
  }
}
