package replicator.flink;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.UUID;
import java.util.random.RandomGenerator;
import org.apache.flink.api.java.tuple.Tuple3;

/** Writes and reads JSON CloudEvents of the shape that `replicator bench` publishes. */
final class Usage {
  private static final int SIZE = 250;
  private static final String ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  private static final String HEAD =
      "{\"specversion\":\"1.0\",\"id\":\"%s\",\"source\":\"bench\",\"type\":\"usage\","
          + "\"subject\":\"u%04d\",\"time\":\"%s\","
          + "\"data\":{\"tenant\":\"t%03d\",\"quantity\":%d,\"ref\":\"";
  private static final String TAIL = "\"}}";
  private static final JsonFactory JSON = new JsonFactory();

  private Usage() {}

  static byte[] write(RandomGenerator random, int key, int quantity) {
    UUID id = new UUID(random.nextLong(), random.nextLong());
    Instant now = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    StringBuilder text = new StringBuilder(SIZE);
    text.append(String.format(Locale.ROOT, HEAD, id, key, now, random.nextInt(1000), quantity));
    while (text.length() < SIZE - TAIL.length()) {
      text.append(ALPHABET.charAt(random.nextInt(ALPHABET.length())));
    }
    return text.append(TAIL).toString().getBytes(StandardCharsets.UTF_8);
  }

  /** Returns subject, time and quantity. It builds no tree, so that Flink is not held back. */
  static Tuple3<String, Long, Long> read(byte[] event) throws IOException {
    Tuple3<String, Long, Long> usage = new Tuple3<>();
    try (JsonParser parser = JSON.createParser(event)) {
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        if (token != JsonToken.FIELD_NAME) {
          continue;
        }
        switch (parser.currentName()) {
          case "subject" -> usage.f0 = parser.nextTextValue();
          case "time" -> usage.f1 = Instant.parse(parser.nextTextValue()).toEpochMilli();
          case "quantity" -> usage.f2 = parser.nextLongValue(0);
          default -> parser.nextToken();
        }
      }
    }
    return usage;
  }
}
