package replicator.flink;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.eventtime.BoundedOutOfOrdernessWatermarks;
import org.apache.flink.api.common.eventtime.SerializableTimestampAssigner;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import replicator.flink.Datasets.Reading;
import replicator.flink.Datasets.Sale;

/** Computes in Flink what rules.yaml asks of the replicator, as one CSV file for each rule. */
public final class Results {
  private static final Duration OUT_OF_ORDER = Duration.ofSeconds(5);
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private final StreamExecutionEnvironment flink = Cluster.environment(2);
  private final List<Lines> outputs = new ArrayList<>();

  private Results() {}

  /** Takes the folder of the data, and the folder to write to. */
  public static void main(String[] args) throws Exception {
    new Results().run(new Datasets(Path.of(args[0])), Path.of(args[1]));
  }

  private void run(Datasets data, Path folder) throws Exception {
    DataStream<Reading> requests =
        source(data.requests("conv"), (row, unused) -> row.time())
            .union(source(data.requests("code"), (row, unused) -> row.time()));
    output("llm-tumbling", windows(requests, TumblingEventTimeWindows.of(MINUTE), true));
    output(
        "llm-sliding",
        windows(requests, SlidingEventTimeWindows.of(Duration.ofMinutes(5), MINUTE), true));

    DataStream<Reading> detections = source(data.detections(), (row, unused) -> row.time());
    output(
        "devices-tumbling",
        windows(detections, TumblingEventTimeWindows.of(Duration.ofSeconds(10)), false));
    output(
        "devices-sessions",
        windows(detections, EventTimeSessionWindows.withGap(Duration.ofMillis(510)), false));

    DataStream<Sale> sales = source(data.sales(), (row, unused) -> row.time());
    output(
        "cancellations",
        side(sales, false)
            .intervalJoin(side(sales, true))
            .between(Duration.ZERO, Duration.ofDays(7))
            .process(new RowNumbers()));

    flink.execute();
    for (Lines output : outputs) {
      Files.write(folder.resolve(output.name() + ".csv"), output.take());
    }
  }

  private <T> DataStream<T> source(List<T> rows, SerializableTimestampAssigner<T> time) {
    WatermarkStrategy<T> watermarks = context -> new AfterEveryEvent<>();
    return flink
        .fromData(rows)
        .setParallelism(1)
        .assignTimestampsAndWatermarks(watermarks.withTimestampAssigner(time))
        .setParallelism(1);
  }

  private void output(String name, DataStream<String> results) {
    Lines lines = new Lines(name);
    results.sinkTo(lines);
    outputs.add(lines);
  }

  private static DataStream<String> windows(
      DataStream<Reading> rows, WindowAssigner<Object, TimeWindow> shape, boolean tokens) {
    return rows.keyBy(Reading::key)
        .window(shape)
        .apply(
            (key, window, held, out) -> out.collect(line(key, window, held, tokens)), Types.STRING);
  }

  private static String line(
      String key, TimeWindow window, Iterable<Reading> rows, boolean tokens) {
    long count = 0;
    long context = 0;
    long generated = 0;
    long largest = Long.MIN_VALUE;
    for (Reading row : rows) {
      count++;
      context += row.context();
      generated += row.generated();
      largest = Math.max(largest, row.generated());
    }
    String line = key + "," + time(window.getStart()) + "," + time(window.getEnd()) + "," + count;
    return tokens ? line + "," + context + "," + generated + "," + largest : line;
  }

  /** Spells a time as the replicator does, with no trailing zeros in the fraction. */
  private static String time(long millis) {
    return Instant.ofEpochMilli(millis).toString().replaceFirst("(\\.\\d*[1-9])0+Z", "$1Z");
  }

  /** In Flink an empty key matches itself, so rows with no customer are left out. */
  private static KeyedStream<Sale, String> side(DataStream<Sale> sales, boolean cancelled) {
    return sales
        .filter(sale -> !sale.customer().isEmpty() && sale.invoice().startsWith("C") == cancelled)
        .keyBy(sale -> sale.customer() + "/" + sale.stock());
  }

  /** On Flink's timer, so short a run would see few watermarks, and different ones each time. */
  private static final class AfterEveryEvent<T> extends BoundedOutOfOrdernessWatermarks<T> {
    AfterEveryEvent() {
      super(OUT_OF_ORDER);
    }

    @Override
    public void onEvent(T event, long time, WatermarkOutput output) {
      super.onEvent(event, time, output);
      onPeriodicEmit(output);
    }
  }

  private static final class RowNumbers extends ProcessJoinFunction<Sale, Sale, String> {
    private static final long serialVersionUID = 1;

    @Override
    public void processElement(Sale left, Sale right, Context context, Collector<String> out) {
      out.collect(left.row() + "," + right.row());
    }
  }
}
