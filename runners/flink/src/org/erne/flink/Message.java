package org.erne.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.operators.coordination.CoordinationRequest;
import org.apache.flink.runtime.operators.coordination.CoordinationResponse;
import org.apache.flink.streaming.api.operators.collect.CollectCoordinationResponse;
import org.erne.host.Lists;

/** To the conductor. src/flink/rest.cpp writes and reads the serialized forms, so they must not change. */
final class Message implements CoordinationRequest {
  private static final long serialVersionUID = 1;

  final byte[] bytes;

  Message(byte[] bytes) {
    this.bytes = bytes;
  }

  /** Flink reads an answer without the job's classes, so it travels in a class of Flink's own. */
  static CoordinationResponse answer(byte[] bytes) {
    return new CollectCoordinationResponse("", 0, new ArrayList<>(List.of(Lists.join(List.of(bytes)))));
  }

  static byte[] bytesOf(CoordinationResponse answer) throws IOException {
    return ((CollectCoordinationResponse) answer).getResults(BytePrimitiveArraySerializer.INSTANCE).get(0);
  }
}
