package replicator.flink;

import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;

/** Times a tumbling sum in Flink, from the first event read to the last result. */
public final class Throughput {
  private static final int KEYS = 10_000;
  private static final int WARM_UP_RUNS = 4;
  private static final Duration OUT_OF_ORDER = Duration.ofSeconds(5);

  // Static, because Flink runs serialized copies of the functions that use them.
  private static final AtomicReference<Long> FIRST_EVENT = new AtomicReference<>();
  private static volatile long lastResult;
  private static byte[][] events;

  private Throughput() {}

  /** Takes the events in a run and the number of runs, and prints the median rate. */
  public static void main(String[] args) throws Exception {
    events = new byte[Integer.parseInt(args[0])][];
    long[] sums = new long[KEYS];
    SplittableRandom random = new SplittableRandom();
    for (int i = 0; i < events.length; i++) {
      int key = random.nextInt(KEYS);
      int quantity = random.nextInt(1000);
      events[i] = Usage.write(random, key, quantity);
      sums[key] += quantity;
    }
    for (int i = 0; i < WARM_UP_RUNS; i++) {
      System.err.println("Flink, warming up: " + run(sums) + " events a second");
    }
    long[] rates = new long[Integer.parseInt(args[1])];
    for (int i = 0; i < rates.length; i++) {
      rates[i] = run(sums);
      System.err.println("Flink, run " + (i + 1) + ": " + rates[i] + " events a second");
    }
    Arrays.sort(rates);
    System.out.println((rates[(rates.length - 1) / 2] + rates[rates.length / 2]) / 2);
  }

  private static long run(long[] expected) throws Exception {
    FIRST_EVENT.set(null);
    Lines results = new Lines("sums");
    StreamExecutionEnvironment flink =
        Cluster.environment(Runtime.getRuntime().availableProcessors());
    flink
        .fromSequence(0, events.length - 1)
        .map(Throughput::event, Types.TUPLE(Types.STRING, Types.LONG, Types.LONG))
        .assignTimestampsAndWatermarks(
            WatermarkStrategy.<Tuple3<String, Long, Long>>forBoundedOutOfOrderness(OUT_OF_ORDER)
                .withTimestampAssigner((usage, unused) -> usage.f1))
        .keyBy(usage -> usage.f0)
        .window(TumblingEventTimeWindows.of(Duration.ofMinutes(1)))
        .reduce((sum, usage) -> Tuple3.of(sum.f0, sum.f1, sum.f2 + usage.f2))
        .map(Throughput::result)
        .sinkTo(results);
    flink.execute();

    long[] sums = new long[KEYS];
    for (String line : results.take()) {
      String[] cells = line.split(",");
      sums[Integer.parseInt(cells[0].substring(1))] += Long.parseLong(cells[1]);
    }
    if (!Arrays.equals(sums, expected)) {
      throw new IllegalStateException("wrong sum for key " + Arrays.mismatch(sums, expected));
    }
    return Math.round(events.length * 1e9 / (lastResult - FIRST_EVENT.get()));
  }

  private static Tuple3<String, Long, Long> event(long index) throws IOException {
    if (FIRST_EVENT.get() == null) {
      FIRST_EVENT.compareAndSet(null, System.nanoTime());
    }
    return Usage.read(events[(int) index]);
  }

  private static String result(Tuple3<String, Long, Long> sum) {
    lastResult = System.nanoTime();
    return sum.f0 + "," + sum.f2;
  }
}
