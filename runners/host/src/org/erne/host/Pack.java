package org.erne.host;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;

/** A job on its way to the machines of a cluster. It holds the job's secrets. */
public final class Pack implements Serializable {
  private static final long serialVersionUID = 1;

  final UUID id = UUID.randomUUID();
  final byte[] bytes;
  final int parallelism;
  final int keyGroups;

  /** The numbers are the engine's, for where the job names none. */
  public Pack(byte[] bytes, int parallelism, int keyGroups) {
    this.bytes = bytes.clone();
    this.parallelism = parallelism;
    this.keyGroups = keyGroups;
  }

  /** The same in every process. */
  public UUID id() {
    return id;
  }

  /** Plans the job that the flags of `erne run` describe, and prints its warnings. */
  public static byte[] bytesOf(String engine, String[] arguments) {
    byte[] words = Lists.join(
        Arrays.stream(arguments).map(word -> word.getBytes(StandardCharsets.UTF_8)).collect(Collectors.toList()));
    return Job.withDeepStack(() -> {
      try (Reply reply = new Reply()) {
        Abi.erne_pack(engine, words, words.length, reply.pointer);
        List<byte[]> result = Lists.split(reply.bytes());
        System.err.print(Lists.text(result.get(1)));
        return result.get(0);
      }
    });
  }
}
