package org.erne.host;

import com.sun.jna.Callback;
import com.sun.jna.Native;
import com.sun.jna.Pointer;

/** The functions of include/erne/host.h. */
final class Abi {
  static final int VERSION = 1;

  interface Exchange extends Callback {
    void invoke(Pointer context, Pointer message, long size, Pointer reply);
  }

  static {
    Native.register(Abi.class, NativeFiles.load());
    if (erne_host_abi() != VERSION) throw new IllegalStateException("liberne.so is of another release than this jar");
  }

  private Abi() {}

  static native int erne_host_abi();
  static native Pointer erne_reply_new();
  static native void erne_reply_free(Pointer reply);
  static native int erne_reply_status(Pointer reply);
  static native Pointer erne_reply_bytes(Pointer reply);
  static native long erne_reply_size(Pointer reply);
  static native void erne_reply_set(Pointer reply, int status, byte[] bytes, long size);

  static native void erne_pack(String engine, byte[] arguments, long size, Pointer reply);
  static native Pointer erne_job_open(byte[] pack, long size, long parallelism, long keyGroups, Pointer reply);
  static native void erne_job_close(Pointer job);
  static native void erne_job_graph(Pointer job, Pointer reply);
  static native void erne_job_splits(Pointer job, long node, byte[] known, long size, Pointer reply);

  static native Pointer erne_step_open(Pointer job, long node, long subtask, long attempt, byte[] state, long size,
      Exchange exchange, Pointer context, Pointer reply);
  static native void erne_step_close(Pointer step);
  static native void erne_step_add_splits(Pointer step, byte[] splits, long size, Pointer reply);
  static native void erne_step_take(Pointer step, Pointer parcel, Pointer reply);
  static native long erne_step_poll(Pointer step, Pointer reply);
  static native void erne_step_wait(Pointer step);
  static native void erne_step_abandon(Pointer step);
  static native void erne_step_prepare(Pointer step, long checkpoint, int isFinal, Pointer reply);
  static native void erne_step_save(Pointer step, int isSavepoint, Pointer reply);
  static native void erne_step_confirm(Pointer step, long checkpoint, Pointer reply);
  static native void erne_step_figures(Pointer step, Pointer reply);
  static native Pointer erne_step_next(Pointer step, long[] facts);

  static native void erne_parcel_free(Pointer parcel);
  static native void erne_parcel_encode(Pointer parcel, Pointer reply);
  static native Pointer erne_parcel_decode(Pointer job, byte[] bytes, long size, Pointer reply);

  static native Pointer erne_conductor_open(Pointer job, byte[] state, long size, Pointer reply);
  static native void erne_conductor_close(Pointer conductor);
  static native void erne_conductor_hear(Pointer conductor, byte[] message, long size, Pointer reply);
  static native int erne_conductor_wants_checkpoint(Pointer conductor);
  static native void erne_conductor_begin(Pointer conductor, long checkpoint, Pointer reply);
  static native void erne_conductor_complete(Pointer conductor, long checkpoint, Pointer reply);
  static native void erne_conductor_restart(Pointer conductor, String cause, Pointer reply);
  static native void erne_conductor_end(Pointer conductor, int end, String cause, int keepsCheckpoints, Pointer reply);
  static native void erne_conductor_say(Pointer conductor, String text);
  static native void erne_conductor_log(Pointer conductor, Pointer reply);

  static native Pointer erne_driver_open(Pointer job, int heedsSignals, Pointer reply);
  static native int erne_driver_close(Pointer driver);
  static native void erne_driver_next_round(Pointer driver, Pointer reply);
  static native void erne_driver_take(Pointer driver, byte[] shipment, long size, Pointer reply);
  static native void erne_driver_fail(Pointer driver, int status, String cause);

  static native Pointer erne_shift_open(Pointer job, byte[] assignment, long size, Pointer reply);
  static native void erne_shift_close(Pointer shift);
  static native void erne_shift_take(Pointer shift, byte[] shipment, long size, Pointer reply);
  static native int erne_shift_work(Pointer shift, Pointer reply);
  static native int erne_shift_next(Pointer shift, long[] key, Pointer reply);
  static native void erne_shift_abandon(Pointer shift);
}
