package org.erne.host;

import com.sun.jna.Pointer;

/**
 * What crosses a link. Within a thread it is a handle to native memory, which is good only during the call that passes
 * it on. After the network it is bytes, in which the columns are an Arrow IPC message.
 */
public final class Parcel {
  public final int link;
  /** The subtask that it is for. */
  public final int target;
  public final int rows;
  final Pointer pointer;
  private final byte[] bytes;

  Parcel(long[] facts, Pointer pointer) {
    link = (int) facts[0];
    target = (int) facts[1];
    rows = (int) facts[2];
    this.pointer = pointer;
    bytes = null;
  }

  public Parcel(int link, int target, int rows, byte[] bytes) {
    this.link = link;
    this.target = target;
    this.rows = rows;
    pointer = null;
    this.bytes = bytes;
  }

  public byte[] bytes() {
    if (bytes != null) return bytes;
    try (Reply reply = new Reply()) {
      Abi.erne_parcel_encode(pointer, reply.pointer);
      return reply.bytes();
    }
  }
}
