streams:
  - streamId: metrics
    columns:
      - {name: host, type: string}
      - {name: metric, type: string}
      - {name: value, type: double}
      - {name: timestamp, type: long, required: false}
