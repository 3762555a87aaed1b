package org.erne.host;

import com.sun.jna.Pointer;

/** Where a call leaves its result. */
final class Reply implements AutoCloseable {
  final Pointer pointer = Abi.erne_reply_new();

  /** Throws if the last call has failed. */
  void check() {
    int status = Abi.erne_reply_status(pointer);
    if (status != 0) throw new ErneException(status, Lists.text(content()));
  }

  <T> T checked(T result) {
    check();
    return result;
  }

  byte[] bytes() {
    check();
    return content();
  }

  private byte[] content() {
    return Abi.erne_reply_bytes(pointer).getByteArray(0, Math.toIntExact(Abi.erne_reply_size(pointer)));
  }

  @Override
  public void close() {
    Abi.erne_reply_free(pointer);
  }
}
