sagas:
  checkout:
    start: {stream: orders, type: order.placed}
    abort_on: [order.cancelled]
    steps:
      - {name: pay, stream: payments, command: payment.charge, compensation: payment.refund, timeout: 30s, region: virginia}
      - {name: stock, stream: stock, command: stock.reserve, compensation: stock.release, timeout: 30s, region: frankfurt}
