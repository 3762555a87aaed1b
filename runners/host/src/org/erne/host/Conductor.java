package org.erne.host;

import com.sun.jna.Pointer;

/** The part of a job that sees all of it. One thread uses it. */
public final class Conductor implements AutoCloseable {
  /** In the order of the C interface. */
  public enum End { FINISHED, CANCELED, FAILED }

  private final Reply reply = new Reply();
  private final Pointer pointer;

  public Conductor(Job job, byte[] state) {
    pointer = reply.checked(Abi.erne_conductor_open(job.pointer(), state, state.length, reply.pointer));
  }

  public byte[] hear(byte[] message) {
    Abi.erne_conductor_hear(pointer, message, message.length, reply.pointer);
    return reply.bytes();
  }

  public boolean wantsCheckpoint() {
    return Abi.erne_conductor_wants_checkpoint(pointer) != 0;
  }

  /** Returns its own state. */
  public byte[] begin(long checkpoint) {
    Abi.erne_conductor_begin(pointer, checkpoint, reply.pointer);
    return reply.bytes();
  }

  public void complete(long checkpoint) {
    Abi.erne_conductor_complete(pointer, checkpoint, reply.pointer);
    reply.check();
  }

  public void restart(String cause) {
    Abi.erne_conductor_restart(pointer, cause, reply.pointer);
    reply.check();
  }

  public void end(End end, String cause, boolean keepsCheckpoints) {
    Abi.erne_conductor_end(pointer, end.ordinal(), cause, keepsCheckpoints ? 1 : 0, reply.pointer);
    reply.check();
  }

  /** A warning for the log and the follower. */
  public void say(String text) {
    Abi.erne_conductor_say(pointer, text);
  }

  /** What it has had to say since the last call. */
  public String takeLog() {
    Abi.erne_conductor_log(pointer, reply.pointer);
    return Lists.text(reply.bytes());
  }

  @Override
  public void close() {
    Abi.erne_conductor_close(pointer);
    reply.close();
  }
}
