retention: 120d # for how long `explain` can list an invoice's events
streams:
  usage:
    # Refuses at publish what the invoice could not count.
    schema:
      type: object
      required: [usage_type, quantity]
      properties:
        usage_type: {enum: [api-calls, egress-gb, storage-gb-hours]}
        quantity: {type: [number, string], pattern: '^-?[0-9]{1,18}(\.[0-9]{1,18})?$'}
windows:
  meters:
    stream: usage
    types: [usage.recorded]
    key: [subject, data.usage_type]
    tumbling: 1h
    aggregates:
      records: count
      quantity: sum(data.quantity)
      peak: max(data.quantity)
  invoice:
    stream: usage
    types: [usage.recorded]
    key: [subject, data.usage_type]
    calendar: {unit: month, zone: America/Sao_Paulo}
    out_of_order: 1h
    idle_after: 5s
    aggregates:
      quantity: sum(data.quantity)
