name: Web shop
description: The six hosts of both sites.
charts:
  - {title: Processor, type: line, unit: "%", metricName: cpu, query: 'GenericMetricService[]<@host>{avg(value)}'}
  - {title: Response time, type: line, unit: ms, metricName: latency, query: 'GenericMetricService[]<@host>{avg(value)}'}
  - {title: Requests for each host, type: line, unit: /s, metricName: requests, query: 'GenericMetricService[]<@site>{avg(value)}'}
  - {title: Memory, type: line, unit: "%", metricName: memory, query: 'GenericMetricService[]<@host>{avg(value)}'}
  - {title: Fullest disks, type: table, unit: "%", metricName: disk, query: 'GenericMetricService[]<@site, @host>{max(value)}.{max(value) desc}'}
