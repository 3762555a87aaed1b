- streamId: metrics
  description: "A reading of a host, each second: cpu, memory and disk in percent, latency in ms, and requests a second."
  columns:
    - {name: host, type: string}
    - {name: site, type: string}
    - {name: metric, type: string}
    - {name: value, type: double}
    - {name: timestamp, type: long}
- streamId: orders
  description: An order of the checkout, whether its payment is `paid` or `declined`.
  columns:
    - {name: order_id, type: long}
    - {name: site, type: string}
    - {name: customer, type: string}
    - {name: sku, type: string}
    - {name: category, type: string}
    - {name: payment, type: string}
    - {name: total_eur, type: double}
    - {name: timestamp, type: long}
