name: disk-full
definition:
  value: from metrics[metric == 'disk' and value > 90] select host, value insert into alerts
alertDefinition:
  severity: CRITICAL
  subject: The disk of $host is ${value}% full
alertDeduplications:
  - {outputStreamId: alerts, dedupIntervalMin: 30, dedupFields: [host]}
