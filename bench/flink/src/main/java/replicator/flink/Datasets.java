package replicator.flink;

import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.dataformat.csv.CsvMapper;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import java.io.IOException;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads the public files, in file order, with no code in common with the replicator. */
public record Datasets(Path folder) {
  /** A row to count in windows. Rows with no tokens have zeros. */
  public record Reading(String key, long time, long context, long generated) {}

  /** An invoice line, with its number among the file's data rows. */
  public record Sale(int row, long time, String invoice, String customer, String stock) {}

  List<Reading> requests(String service) throws IOException {
    return rows("azure-llm/" + service + ".csv", ',').stream()
        .map(
            row ->
                new Reading(
                    service,
                    millis(row.get("TIMESTAMP")),
                    Long.parseLong(row.get("ContextTokens")),
                    Long.parseLong(row.get("GeneratedTokens"))))
        .toList();
  }

  List<Reading> detections() throws IOException {
    return rows("out-of-order/d-1.csv", ';').stream()
        .map(
            row ->
                new Reading(
                    row.get("S.Device.ID"),
                    Long.parseLong(row.get("S.Client.Detection.Time")),
                    0,
                    0))
        .toList();
  }

  List<Sale> sales() throws IOException {
    List<Sale> sales = new ArrayList<>();
    for (Map<String, String> row : rows("online-retail/2010-12.csv", ',')) {
      sales.add(
          new Sale(
              sales.size() + 1,
              millis(row.get("InvoiceDate")),
              row.get("InvoiceNo"),
              row.get("CustomerID"),
              row.get("StockCode")));
    }
    return sales;
  }

  private List<Map<String, String>> rows(String file, char separator) throws IOException {
    CsvSchema schema = CsvSchema.emptySchema().withHeader().withColumnSeparator(separator);
    try (MappingIterator<Map<String, String>> rows =
        new CsvMapper()
            .readerForMapOf(String.class)
            .with(schema)
            .readValues(folder.resolve(file).toFile())) {
      return rows.readAll();
    }
  }

  /** Flink's times are whole milliseconds. Rounding down keeps a row in its window. */
  private static long millis(String text) {
    return LocalDateTime.parse(text.replace(' ', 'T')).toInstant(ZoneOffset.UTC).toEpochMilli();
  }
}
