package org.erne.spark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.erne.host.Driver;
import org.erne.host.ErneException;
import org.erne.host.Graph;
import org.erne.host.Job;
import org.erne.host.Pack;

/**
 * `spark-submit erne-spark.jar -c JOB`. `erne run --engine spark` has packed the job already, and gives `--pack FILE`.
 */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws IOException {
    SparkConf conf = new SparkConf();
    int status;
    try {
      boolean isPacked = arguments.length == 2 && arguments[0].equals("--pack");
      // The user is to see the job's own messages.
      if (isPacked) conf.setIfMissing("spark.log.level", "ERROR");
      byte[] bytes = isPacked ? Files.readAllBytes(Path.of(arguments[1])) : Pack.bytesOf("spark", arguments);
      status = run(conf, new Pack(bytes, conf.getInt("spark.default.parallelism", 1), 0));
    } catch (ErneException failure) {
      System.err.println(failure.getMessage());
      status = failure.exitStatus();
    }
    // In cluster mode, YARN takes any call of exit for a failure.
    if (status != 0) System.exit(status);
  }

  private static int run(SparkConf conf, Pack pack) {
    try (Job job = Job.open(pack)) {
      Graph graph = job.graph();
      // spark-submit names an application after its class.
      if (conf.get("spark.app.name", "").equals(Main.class.getName())) conf.remove("spark.app.name");
      graph.usual.forEach(conf::setIfMissing);
      graph.required.forEach(conf::set);
      try (JavaSparkContext spark = new JavaSparkContext(conf)) {
        Driver driver = new Driver(job);
        for (List<Driver.Gang> gangs = driver.nextRound(); !gangs.isEmpty(); gangs = driver.nextRound()) {
          try {
            Delivery.deliver(new Round(spark, pack, gangs).forDriver(), driver::take);
          } catch (Exception failure) { // Spark's own exception is checked, and not declared.
            driver.fail(failure);
          }
        }
        return driver.close();
      }
    }
  }
}
