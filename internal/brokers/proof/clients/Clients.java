import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;

/**
 * A user's producers and consumers, on the brokers' own clients.
 *
 * <p>Each argument is "produce|consume ADDRESS TOPIC". It prints "ready" once all topics exist,
 * and runs until its input ends. A line in or out is one message, in fields with tabs between:
 * the number of the argument, key, event time in milliseconds, payload, and each NAME=VALUE.
 */
final class Clients {
  private static final int PARTITIONS = 4;

  private record Line(String key, long time, String payload, Map<String, String> properties) {
    void print(int route) {
      StringBuilder text = new StringBuilder(route + "\t" + key + "\t" + time + "\t" + payload);
      properties.forEach((name, value) -> text.append('\t').append(name).append('=').append(value));
      System.out.println(text);
    }
  }

  private interface Sender {
    void send(Line line);
  }

  private Clients() {}

  public static void main(String[] args) throws Exception {
    Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> failOn(error));
    Map<Integer, Sender> senders = new TreeMap<>();
    for (int route = 0; route < args.length; route++) {
      String[] words = args[route].split(" ");
      boolean produce = words[0].equals("produce");
      if (words[1].startsWith("pulsar://")) {
        PulsarClient client = PulsarClient.builder().serviceUrl(words[1]).build();
        if (produce) {
          senders.put(route, pulsarSender(client, words[2]));
        } else {
          repeat(pulsarReader(client, words[2], route));
        }
        continue;
      }
      try (Admin admin = Admin.create(Map.of("bootstrap.servers", words[1]))) {
        admin.createTopics(List.of(new NewTopic(words[2], PARTITIONS, (short) 1))).all().get();
      }
      if (produce) {
        senders.put(route, kafkaSender(words[1], words[2]));
      } else {
        repeat(kafkaReader(words[1], words[2], route));
      }
    }
    System.out.println("ready");

    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String text = input.readLine(); text != null; text = input.readLine()) {
      String[] fields = text.split("\t");
      Map<String, String> properties = new TreeMap<>();
      for (int i = 4; i < fields.length; i++) {
        String[] property = fields[i].split("=", 2);
        properties.put(property[0], property[1]);
      }
      Line line = new Line(fields[1], Long.parseLong(fields[2]), fields[3], properties);
      senders.get(Integer.parseInt(fields[0])).send(line);
    }
    Runtime.getRuntime().halt(0);
  }

  private static Sender kafkaSender(String address, String topic) {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", address, "max.in.flight.requests.per.connection", 1);
    KafkaProducer<String, String> producer =
        new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    return line -> {
      ProducerRecord<String, String> message =
          new ProducerRecord<>(topic, null, line.time(), line.key(), line.payload());
      line.properties().forEach((name, text) -> message.headers().add(name, text.getBytes(UTF_8)));
      producer.send(message, (place, error) -> failOn(error));
    };
  }

  private static Callable<Void> kafkaReader(String address, String topic, int route) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", address,
            "isolation.level", "read_committed",
            "auto.offset.reset", "earliest");
    KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.assign(
        IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(topic, n)).toList());
    return () -> {
      for (ConsumerRecord<String, String> message : consumer.poll(Duration.ofSeconds(1))) {
        Map<String, String> properties = new TreeMap<>();
        message.headers().forEach(h -> properties.put(h.key(), new String(h.value(), UTF_8)));
        new Line(message.key(), message.timestamp(), message.value(), properties).print(route);
      }
      return null;
    };
  }

  private static Sender pulsarSender(PulsarClient client, String topic) throws Exception {
    Producer<byte[]> producer = client.newProducer().topic(topic).blockIfQueueFull(true).create();
    return line ->
        producer
            .newMessage()
            .key(line.key())
            .eventTime(line.time())
            .properties(line.properties())
            .value(line.payload().getBytes(UTF_8))
            .sendAsync()
            .whenComplete((id, error) -> failOn(error));
  }

  private static Callable<Void> pulsarReader(PulsarClient client, String topic, int route)
      throws Exception {
    Consumer<byte[]> consumer =
        client
            .newConsumer()
            .topic(topic)
            .subscriptionName("user")
            .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
            .subscribe();
    return () -> {
      Message<byte[]> message = consumer.receive();
      String payload = new String(message.getData(), UTF_8);
      Map<String, String> properties = new TreeMap<>(message.getProperties());
      new Line(message.getKey(), message.getEventTime(), payload, properties).print(route);
      return null;
    };
  }

  private static void repeat(Callable<Void> step) {
    Runnable loop =
        () -> {
          try {
            while (true) {
              step.call();
            }
          } catch (Exception error) {
            failOn(error);
          }
        };
    new Thread(loop).start();
  }

  private static void failOn(Throwable error) {
    if (error != null) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
