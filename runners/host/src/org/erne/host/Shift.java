package org.erne.host;

import com.sun.jna.Pointer;
import java.util.function.BooleanSupplier;

/** One task of a round. */
public final class Shift implements AutoCloseable {
  /** A shipment's key has its node or DRIVER, its subtask, and then what to sort by. */
  public static final int KEY_LENGTH = 6;
  public static final int DRIVER = -1;

  private final Reply reply = new Reply();
  private final Pointer pointer;
  private final Watchdog watchdog;

  public Shift(Job job, byte[] assignment, BooleanSupplier isGivenUp) {
    pointer = reply.checked(Abi.erne_shift_open(job.pointer(), assignment, assignment.length, reply.pointer));
    watchdog = new Watchdog(isGivenUp, () -> Abi.erne_shift_abandon(pointer));
  }

  public void take(byte[] shipment) {
    Abi.erne_shift_take(pointer, shipment, shipment.length, reply.pointer);
    reply.check();
  }

  /** After the last {@link #take}. Returns whether there is more to do. */
  public boolean work() {
    return reply.checked(Abi.erne_shift_work(pointer, reply.pointer)) != 0;
  }

  /** Fills in the key, or returns null if there is no shipment now. */
  public byte[] next(long[] key) {
    return Abi.erne_shift_next(pointer, key, reply.pointer) != 0 ? reply.bytes() : null;
  }

  @Override
  public void close() {
    watchdog.close();
    Abi.erne_shift_close(pointer);
    reply.close();
  }
}
