package org.erne.flink;

import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.erne.host.Graph;
import org.erne.host.Pack;
import org.erne.host.Parcel;

/** A source block, with the transforms without state that read it. */
final class ErneSource implements Source<Parcel, Split, Split> {
  private static final long serialVersionUID = 1;

  private final Pack pack;
  private final Graph.Node node;

  ErneSource(Pack pack, Graph.Node node) {
    this.pack = pack;
    this.node = node;
  }

  /** The conductor ends even a BATCH job, after its last commit. */
  @Override
  public Boundedness getBoundedness() {
    return Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SplitEnumerator<Split, Split> createEnumerator(SplitEnumeratorContext<Split> context) {
    return new Enumerator(pack, node, context, null);
  }

  @Override
  public SplitEnumerator<Split, Split> restoreEnumerator(SplitEnumeratorContext<Split> context, Split state) {
    return new Enumerator(pack, node, context, state);
  }

  @Override
  public SourceReader<Parcel, Split> createReader(SourceReaderContext context) {
    return new Reader(pack, node, context);
  }

  @Override
  public SimpleVersionedSerializer<Split> getSplitSerializer() {
    return new Split.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<Split> getEnumeratorCheckpointSerializer() {
    return new Split.Serializer();
  }
}
