package replicator.flink;

import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A Flink mini-cluster inside this process, which listens on loopback only. */
final class Cluster {
  private static final String LOOPBACK = "127.0.0.1";

  private Cluster() {}

  /** The REST endpoint cannot be turned off, but without flink-runtime-web it has no UI. */
  static StreamExecutionEnvironment environment(int parallelism) {
    return StreamExecutionEnvironment.createLocalEnvironment(
        parallelism,
        Configuration.fromMap(
            Map.of(
                "rest.address", LOOPBACK,
                "rest.bind-address", LOOPBACK,
                "rest.bind-port", "0",
                "jobmanager.rpc.address", LOOPBACK,
                "jobmanager.bind-host", LOOPBACK,
                "taskmanager.host", LOOPBACK,
                "taskmanager.bind-host", LOOPBACK,
                "web.submit.enable", "false",
                "restart-strategy.type", "none",
                "pipeline.object-reuse", "true")));
  }
}
