type: SYSTEM_METRIC_APP
name: System metrics
version: 0.5.1
description: The processors, memory, disks and network of the machine that Erne runs on.
viewPath: /apps/system
configuration:
  properties:
    - {name: interval, displayName: Interval, value: 5s, description: The time from one reading to the next., required: false}
    - {name: host, displayName: Host name, value: "", description: "What the machine is called, if not by its own name.", required: false}
    - {name: cpuLimit, displayName: Processor limit, value: "90", description: "The percentage to alert above, as the mean of five minutes.", required: false}
    - {name: memoryLimit, displayName: Memory limit, value: "90", description: The percentage of memory in use to alert above., required: false}
    - {name: diskLimit, displayName: Disk limit, value: "90", description: The percentage of a file system in use to alert above., required: false}
docs:
  install: It needs no setting. Its first alert says that the machine has begun to report. The metrics are kept until `store.retention` says otherwise.
  uninstall: The stored metrics stay.
streams:
  - streamId: SYSTEM_METRIC_STREAM
    description: One value of one machine.
    columns:
      - {name: host, type: string}
      - {name: timestamp, type: long}
      - {name: metric, type: string}
      - {name: group, type: string}
      - {name: site, type: string}
      - {name: device, type: string}
      - {name: value, type: double}
job: |
  env { job.mode = STREAMING }
  source {
    SystemMetrics { site = "${siteId}", interval = "${interval}", host = "${host}" }
  }
  sink {
    Stream { stream = "${SYSTEM_METRIC_STREAM}" }
    Entity { service = GenericMetricService }
  }
policies:
  - name: hostReporting
    description: Once for each machine, to show that alerts arrive.
    definition:
      type: siddhi
      value: |
        from ${SYSTEM_METRIC_STREAM}[metric == 'system.cpu.cores']#window.firstUnique(host)
        select host, convert(value, 'int') as cores, timestamp
        insert into alerts;
    alertDefinition:
      severity: OK
      category: SYSTEM
      subject: $host has begun to report
      body: "Metrics now arrive from $host. Its number of processors is ${cores}."
  - name: cpuBusy
    description: The processors were busy for five minutes.
    definition:
      type: siddhi
      value: |
        from ${SYSTEM_METRIC_STREAM}[metric == 'system.cpu.usage']#window.timeBatch(5 min)
        select host, math:round(avg(value)) as percent, max(timestamp) as timestamp
        group by host having percent > ${cpuLimit}
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: SYSTEM
      subject: The processors of $host are busy
      body: They were $percent% busy over five minutes.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [host]}]
  - name: memoryFull
    description: Little memory is available.
    definition:
      type: siddhi
      value: |
        from ${SYSTEM_METRIC_STREAM}[metric == 'system.memory.usage' and value > ${memoryLimit}]
        select host, math:round(value) as percent, timestamp
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: SYSTEM
      subject: $host is short of memory
      body: $percent% of its memory is in use, not counting caches.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [host]}]
  - name: diskFull
    description: A file system is running out of space or of inodes.
    definition:
      type: siddhi
      value: |
        from ${SYSTEM_METRIC_STREAM}[(metric == 'system.disk.usage' or metric == 'system.disk.inodeusage') and value > ${diskLimit}]
        select host, device, ifThenElse(metric == 'system.disk.usage', 'space', 'inodes') as resource,
          math:round(value) as percent, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: SYSTEM
      subject: $device on $host is running out of $resource
      body: It has used $percent% of its ${resource}.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [host, device, resource]}]
dashboards:
  - name: System
    description: The machine that Erne runs on.
    charts:
      - {title: Processor, type: line, unit: "%", metricName: system.cpu.usage, query: 'GenericMetricService[@site="${siteId}"]<@host>{avg(value)}'}
      - {title: Load, type: line, metricName: system.load.1min, query: 'GenericMetricService[@site="${siteId}"]<@host>{avg(value)}'}
      - {title: Memory, type: line, unit: "%", metricName: system.memory.usage, query: 'GenericMetricService[@site="${siteId}"]<@host>{avg(value)}'}
      - {title: Received, type: line, unit: B/s, metricName: system.network.receiverate, query: 'GenericMetricService[@site="${siteId}"]<@host, @device>{avg(value)}'}
      - {title: Sent, type: line, unit: B/s, metricName: system.network.transmitrate, query: 'GenericMetricService[@site="${siteId}"]<@host, @device>{avg(value)}'}
      - {title: Fullest file systems, type: table, unit: "%", metricName: system.disk.usage, query: 'GenericMetricService[@site="${siteId}"]<@host, @device>{max(value)}.{max(value) desc}'}
