package org.erne.flink;

import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.runtime.operators.coordination.OperatorCoordinator;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.CoordinatedOperatorFactory;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.erne.host.Pack;
import org.erne.host.Parcel;

/**
 * Gives the job a coordinator in the JobManager. It gets no records, but every branch of the job leads to it, so Flink
 * restarts all tasks together.
 */
final class ConductorOperator extends AbstractStreamOperator<Parcel> implements OneInputStreamOperator<Parcel, Parcel> {
  private static final long serialVersionUID = 1;
  /** `erne run` asks for the coordinator by it. */
  static final String UID = "erne-conductor";

  private ConductorOperator(StreamOperatorParameters<Parcel> parameters) {
    super(parameters);
  }

  static OperatorID id() {
    return new OperatorID(StreamGraphHasherV2.generateUserSpecifiedHash(UID));
  }

  @Override
  public void processElement(StreamRecord<Parcel> record) {}

  static final class Factory extends AbstractStreamOperatorFactory<Parcel>
      implements OneInputStreamOperatorFactory<Parcel, Parcel>, CoordinatedOperatorFactory<Parcel> {
    private static final long serialVersionUID = 1;

    private final Pack pack;
    private final boolean keepsCheckpoints;

    Factory(Pack pack, boolean keepsCheckpoints) {
      this.pack = pack;
      this.keepsCheckpoints = keepsCheckpoints;
    }

    @Override
    @SuppressWarnings("unchecked") // The interface lets the caller choose the type.
    public <T extends StreamOperator<Parcel>> T createStreamOperator(StreamOperatorParameters<Parcel> parameters) {
      parameters.getOperatorEventDispatcher().registerEventHandler(id(), event -> {});
      return (T) new ConductorOperator(parameters);
    }

    @Override
    @SuppressWarnings("rawtypes") // As the interface has it.
    public Class<? extends StreamOperator> getStreamOperatorClass(ClassLoader loader) {
      return ConductorOperator.class;
    }

    @Override
    public OperatorCoordinator.Provider getCoordinatorProvider(String name, OperatorID id) {
      return new Coordinator.Provider(id, pack, keepsCheckpoints);
    }
  }
}
