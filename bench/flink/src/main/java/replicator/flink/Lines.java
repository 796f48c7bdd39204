package replicator.flink;

import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** A sink that keeps its lines in a static map, since Flink runs a serialized copy of it. */
record Lines(String name) implements Sink<String> {
  private static final Map<String, Queue<String>> WRITTEN = new ConcurrentHashMap<>();

  /** Returns all that was written, and forgets it. */
  List<String> take() {
    return List.copyOf(WRITTEN.remove(name));
  }

  @Override
  public SinkWriter<String> createWriter(WriterInitContext context) {
    Queue<String> lines = WRITTEN.computeIfAbsent(name, unused -> new ConcurrentLinkedQueue<>());
    return new SinkWriter<>() {
      @Override
      public void write(String line, Context unused) {
        lines.add(line);
      }

      @Override
      public void flush(boolean endOfInput) {}

      @Override
      public void close() {}
    };
  }
}
