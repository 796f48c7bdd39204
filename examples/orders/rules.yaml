streams:
  orders:
    conflicts:
      policy: type-priority
      order: [order.cancelled, order.dispatched, order.address_changed]
      # Whichever of these two an order reaches, it keeps for good.
      terminal: [order.cancelled, order.dispatched]
      compensate:
        order.address_changed: order.address_change_rejected
        order.cancelled: order.cancel_rejected
