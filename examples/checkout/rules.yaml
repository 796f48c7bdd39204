streams:
  orders:
    conflicts:
      policy: type-priority
      order: [order.cancelled, order.changed]
      terminal: [order.cancelled, order.locked]
      compensate: {order.changed: order.change_refused}
sagas:
  checkout:
    start: {stream: orders, type: order.placed}
    abort_on: [order.cancelled]
    undo: parallel
    steps:
      - {name: pay, stream: payments, command: payment.charge, compensation: payment.refund, region: virginia}
      - {name: stock, stream: stock, command: stock.reserve, compensation: stock.release, region: frankfurt}
      - {name: ship, stream: shipping, command: parcel.send, claim: order.locked, region: frankfurt, timeout: 1h, retries: 3}
