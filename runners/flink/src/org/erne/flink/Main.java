package org.erne.flink;

import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.erne.host.Graph;
import org.erne.host.Job;
import org.erne.host.Pack;
import org.erne.host.Parcel;

/**
 * `flink run erne-flink.jar -c JOB`. `erne run --engine flink` has packed the job already, and gives it as a property.
 */
public final class Main {
  private static final String PACK_PROPERTY = "erne.job.secret";

  private final StreamExecutionEnvironment environment;
  private final Pack pack;
  private final Graph graph;
  private final List<SingleOutputStreamOperator<Parcel>> nodes = new ArrayList<>();

  private Main(StreamExecutionEnvironment environment, Pack pack, Graph graph) {
    this.environment = environment;
    this.pack = pack;
    this.graph = graph;
  }

  public static void main(String[] arguments) throws Exception {
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
    Configuration given = Configuration.fromMap(environment.getConfiguration().toMap());
    String packed = given.getString(PACK_PROPERTY, "");
    Pack pack = new Pack(packed.isEmpty() ? Pack.bytesOf("flink", arguments) : Base64.getDecoder().decode(packed),
        given.get(CoreOptions.DEFAULT_PARALLELISM), Math.max(given.get(PipelineOptions.MAX_PARALLELISM), 0));
    Graph graph;
    try (Job job = Job.open(pack)) {
      graph = job.graph();
    }
    Configuration own = new Configuration();
    graph.usual.forEach((name, value) -> {
      if (!given.containsKey(name)) own.setString(name, value);
    });
    graph.required.forEach(own::setString);
    own.setString(PACK_PROPERTY, "");
    environment.configure(own);
    environment.execute(new Main(environment, pack, graph).build());
  }

  private StreamGraph build() {
    DataStream<Parcel> leaves = null;
    for (Graph.Node node : graph.nodes) {
      SingleOutputStreamOperator<Parcel> added = node.role.equals("source") ? source(node) : operator(node);
      nodes.add(added);
      if (graph.links.stream().noneMatch(link -> link.from == node.index)) leaves = unite(leaves, added.global());
    }
    boolean keepsCheckpoints =
        environment.getConfiguration().get(CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION)
        != ExternalizedCheckpointRetention.NO_EXTERNALIZED_CHECKPOINTS;
    leaves.transform("Conductor", ParcelType.INSTANCE, new ConductorOperator.Factory(pack, keepsCheckpoints))
        .uid(ConductorOperator.UID)
        .setParallelism(1);
    StreamGraph streams = environment.getStreamGraph();
    streams.setJobName(graph.name);
    return streams;
  }

  private SingleOutputStreamOperator<Parcel> source(Graph.Node node) {
    return environment
        .fromSource(new ErneSource(pack, node), WatermarkStrategy.noWatermarks(), node.name, ParcelType.INSTANCE)
        .uid(node.id)
        .setParallelism(node.parallelism)
        .transform("Outputs", ParcelType.INSTANCE, new Fan())
        .uid(node.id + " outputs")
        .setParallelism(node.parallelism);
  }

  private SingleOutputStreamOperator<Parcel> operator(Graph.Node node) {
    KeyGroups keyGroups = node.role.equals("operator") ? new KeyGroups(graph.keyGroups, node.parallelism) : null;
    DataStream<Parcel> input = null;
    for (Graph.Link link : graph.links) {
      if (link.to != node.index) continue;
      DataStream<Parcel> parcels = nodes.get(link.from).getSideOutput(Fan.tagOf(link.index));
      if (link.kind.equals("forward")) parcels = parcels.forward();
      if (link.kind.equals("dealt"))
        parcels = parcels.partitionCustom((Integer target, int subtasks) -> target, parcel -> parcel.target);
      input = unite(input, parcels);
    }
    if (keyGroups != null) input = input.keyBy(keyGroups, Types.INT);
    SingleOutputStreamOperator<Parcel> added =
        input.transform(node.name, ParcelType.INSTANCE, new StepOperator(pack, node, keyGroups))
            .uid(node.id)
            .setParallelism(node.parallelism);
    return keyGroups != null ? added.setMaxParallelism(graph.keyGroups) : added;
  }

  private static DataStream<Parcel> unite(DataStream<Parcel> earlier, DataStream<Parcel> more) {
    return earlier == null ? more : earlier.union(more);
  }
}
