package org.erne.flink;

import java.util.Arrays;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** One of Erne's splits, which has a version of its own within. */
final class Split implements SourceSplit {
  final byte[] bytes;

  Split(byte[] bytes) {
    this.bytes = bytes;
  }

  /** Flink needs it only for the watermarks of splits, and Erne keeps those itself. */
  @Override
  public String splitId() {
    return Integer.toHexString(Arrays.hashCode(bytes));
  }

  /** Also for the enumerator's state. */
  static final class Serializer implements SimpleVersionedSerializer<Split> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(Split split) {
      return split.bytes;
    }

    @Override
    public Split deserialize(int version, byte[] bytes) {
      return new Split(bytes);
    }
  }
}
