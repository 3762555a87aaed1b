package org.erne.host;

import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Runs a job in rounds, prints as `erne run` does, and stops on SIGINT or SIGTERM. */
public final class Driver {
  /** The tasks of one node. */
  public static final class Gang {
    public final int node;
    /** The earlier gangs of the round that it reads. */
    public final List<Integer> inputs;
    public final List<byte[]> assignments;

    Gang(List<byte[]> fields) {
      node = Integer.parseInt(Lists.text(fields.get(0)));
      inputs = Lists.texts(fields.get(1)).stream().map(Integer::valueOf).collect(Collectors.toList());
      assignments = Lists.split(fields.get(2));
    }
  }

  private final Reply reply = new Reply();
  private final Pointer pointer;

  public Driver(Job job) {
    pointer = reply.checked(Abi.erne_driver_open(job.pointer(), 1, reply.pointer));
  }

  /** Empty once the job has ended. */
  public List<Gang> nextRound() {
    Abi.erne_driver_next_round(pointer, reply.pointer);
    List<Gang> gangs = new ArrayList<>();
    for (byte[] gang : Lists.split(reply.bytes())) gangs.add(new Gang(Lists.split(gang)));
    return gangs;
  }

  public void take(byte[] shipment) {
    Abi.erne_driver_take(pointer, shipment, shipment.length, reply.pointer);
    reply.check();
  }

  /** A failure that is not Erne's own is one of the cluster, and may pass. */
  public void fail(Throwable failure) {
    ErneException own = ErneException.within(failure);
    int status = own == null || own.mayPass() ? ErneException.MAY_PASS : ErneException.FAILED;
    Abi.erne_driver_fail(pointer, status, ErneException.describe(failure));
  }

  /** Prints the summary, and returns the exit status. */
  public int close() {
    reply.close();
    return Abi.erne_driver_close(pointer);
  }
}
