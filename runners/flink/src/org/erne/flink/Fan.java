package org.erne.flink;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.util.OutputTag;
import org.erne.host.Parcel;

/** Sends each parcel to the side output of its link. A source has no side outputs, so one of these is chained to it. */
class Fan extends AbstractStreamOperator<Parcel> implements OneInputStreamOperator<Parcel, Parcel> {
  private static final long serialVersionUID = 1;
  /** Flink does not tell a source's reader which task it runs in, so the operator after it does. */
  private static final ThreadLocal<StreamTask<?, ?>> TASK = new ThreadLocal<>();

  private transient Map<Integer, OutputTag<Parcel>> tags;

  static OutputTag<Parcel> tagOf(int link) {
    return new OutputTag<>("link " + link, ParcelType.INSTANCE);
  }

  static StreamTask<?, ?> taskOfThisThread() {
    return TASK.get();
  }

  @Override
  protected void setup(StreamTask<?, ?> task, StreamConfig config, Output<StreamRecord<Parcel>> output) {
    super.setup(task, config, output);
    tags = new HashMap<>();
    TASK.set(task);
  }

  @Override
  public void processElement(StreamRecord<Parcel> record) throws Exception {
    countIn(record.getValue());
    send(record.getValue());
  }

  /** Flink counts parcels, and its metrics are to count rows. */
  final void countIn(Parcel parcel) {
    getMetricGroup().getIOMetricGroup().getNumRecordsInCounter().inc(parcel.rows - 1);
  }

  final void send(Parcel parcel) {
    getMetricGroup().getIOMetricGroup().getNumRecordsOutCounter().inc(parcel.rows - 1);
    output.collect(tags.computeIfAbsent(parcel.link, Fan::tagOf), new StreamRecord<>(parcel));
  }
}
