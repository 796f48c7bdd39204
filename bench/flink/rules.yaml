# Results.java gives Flink the same rules under the same names.
windows:
  llm-tumbling:
    stream: llm
    tumbling: 1m
    out_of_order: 5s
    idle_after: 2s
    aggregates:
      count: count
      sum_context: sum(data.ContextTokens)
      sum_generated: sum(data.GeneratedTokens)
      max_generated: max(data.GeneratedTokens)
  llm-sliding:
    stream: llm
    sliding: {size: 5m, slide: 1m}
    out_of_order: 5s
    idle_after: 2s
    aggregates:
      count: count
      sum_context: sum(data.ContextTokens)
      sum_generated: sum(data.GeneratedTokens)
      max_generated: max(data.GeneratedTokens)
  devices-tumbling:
    stream: devices
    tumbling: 10s
    out_of_order: 5s
    idle_after: 2s
    aggregates: {count: count}
  devices-sessions:
    stream: devices
    session: 510ms
    out_of_order: 5s
    idle_after: 2s
    aggregates: {count: count}
joins:
  cancellations:
    left:
      stream: sales
      where: '!data.InvoiceNo.startsWith("C")'
      key: [data.CustomerID, data.StockCode]
    right:
      stream: sales
      where: data.InvoiceNo.startsWith("C")
      key: [data.CustomerID, data.StockCode]
    within: 7d
    out_of_order: 5s
    idle_after: 2s
