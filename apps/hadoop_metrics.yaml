type: HADOOP_METRIC_MONITOR
name: Hadoop metrics
version: 0.5.1
description: The JMX metrics of NameNodes and Hadoop's other daemons.
viewPath: /apps/hadoop
configuration:
  properties:
    - {name: urls, displayName: Daemons, value: "", description: "The web port of each, with commas between them, as in http://nn1:9870,http://nn2:9870.", required: true}
    - {name: interval, displayName: Interval, value: 10s, description: The time from one poll to the next., required: false}
    - name: metrics
      displayName: Metrics
      value: 'hadoop\.(jmx\.up|namenode\.(fsnamesystem|fsnamesystemstate|hastate|journaltransaction)\..*|namenode\.dfs\.(missingblocks|corruptblocks|lastcheckpointtime|checkpointtimelag)|\w+\.jvm\.(memheap.*|gccount|gctimemillis))'
      description: A regular expression for the names to keep. A NameNode has about 2,000.
      required: false
    - {name: capacityLimit, displayName: Capacity limit, value: "90", description: The percentage of HDFS in use to alert above., required: false}
docs:
  install: Name every NameNode in `urls`, also those on standby. Nothing is installed on the cluster. The metrics are kept until `store.retention` says otherwise.
  uninstall: The stored metrics stay.
streams:
  - streamId: HADOOP_JMX_METRIC_STREAM
    description: One value of one daemon. The host has its port.
    columns:
      - {name: host, type: string}
      - {name: timestamp, type: long}
      - {name: metric, type: string}
      - {name: component, type: string}
      - {name: site, type: string}
      - {name: value, type: double}
job: |
  env { job.mode = STREAMING }
  source {
    HadoopJmx { url = "${urls}", site = "${siteId}", interval = "${interval}", metrics = "${metrics:.*}" }
  }
  sink {
    Stream { stream = "${HADOOP_JMX_METRIC_STREAM}" }
    Entity { service = GenericMetricService }
  }
policies:
  - name: capacityUsage
    description: HDFS is nearly full.
    definition:
      type: siddhi
      value: |
        from ${HADOOP_JMX_METRIC_STREAM}[metric == 'hadoop.namenode.fsnamesystemstate.capacityusage' and value > ${capacityLimit}]
        select site, host, math:round(value) as percent, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: HDFS
      subject: HDFS of $site is $percent% full
      body: The NameNode $host reports that blocks take $percent% of the capacity.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [site]}]
  - name: haSwitch
    description: A NameNode that was on standby has become active. Each switch gives one alert.
    definition:
      type: siddhi
      value: |
        partition with (host of ${HADOOP_JMX_METRIC_STREAM}) begin
          from ${HADOOP_JMX_METRIC_STREAM}[metric == 'hadoop.namenode.fsnamesystem.hastate']
          select site, host, value, timestamp
          insert into #State;
          from every was = #State[value != 0], now = #State[value == 0]
          select now.site, now.host, now.timestamp
          insert into alerts;
        end;
    alertDefinition:
      severity: WARNING
      category: HDFS
      subject: The NameNode $host has become active
      body: HDFS of $site has switched to $host, which was on standby.
  - name: missingBlocks
    description: Some blocks have no replica left.
    definition:
      type: siddhi
      value: |
        from ${HADOOP_JMX_METRIC_STREAM}[metric == 'hadoop.namenode.dfs.missingblocks' and value > 0]
        select site, host, convert(value, 'long') as blocks, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: HDFS
      subject: HDFS of $site has missing blocks
      body: "The NameNode $host counts ${blocks}. `hdfs fsck / -list-corruptfileblocks` names the files."
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [site]}]
  - name: safeMode
    description: A NameNode takes no changes.
    definition:
      type: siddhi
      value: |
        from ${HADOOP_JMX_METRIC_STREAM}[metric == 'hadoop.namenode.fsnamesystemstate.fsstate' and value > 0]
        select site, host, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: HDFS
      subject: The NameNode $host is in safe mode
      body: It takes no changes. Its web page says why.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [host]}]
  - name: daemonDown
    description: A daemon gives no metrics, so the other policies cannot see it.
    definition:
      type: siddhi
      value: |
        from ${HADOOP_JMX_METRIC_STREAM}[metric == 'hadoop.jmx.up' and value == 0]
        select site, host, component, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: HADOOP
      subject: $host gives no metrics
      body: The /jmx of $host ($component) cannot be read. The log of the application's job says why.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "30", dedupFields: [host]}]
dashboards:
  - name: HDFS
    description: What the NameNodes report.
    charts:
      - {title: Capacity in use, type: line, unit: "%", metricName: hadoop.namenode.fsnamesystemstate.capacityusage, query: 'GenericMetricService[@site="${siteId}"]<@host>{max(value)}'}
      - {title: Active NameNodes, type: line, metricName: hadoop.namenode.hastate.active.count, query: 'GenericMetricService[@site="${siteId}"]<@site>{min(value)}'}
      - {title: Live DataNodes, type: line, metricName: hadoop.namenode.fsnamesystemstate.numlivedatanodes, query: 'GenericMetricService[@site="${siteId}"]<@host>{min(value)}'}
      - {title: Missing blocks, type: line, metricName: hadoop.namenode.dfs.missingblocks, query: 'GenericMetricService[@site="${siteId}"]<@host>{max(value)}'}
      - {title: Files and directories, type: line, metricName: hadoop.namenode.fsnamesystemstate.filestotal, query: 'GenericMetricService[@site="${siteId}"]<@host>{max(value)}'}
      - {title: Heap in use, type: line, unit: "%", metricName: hadoop.namenode.jvm.memheapusedusage, query: 'GenericMetricService[@site="${siteId}"]<@host>{avg(value)}'}
      - {title: Share of polls answered, type: table, metricName: hadoop.jmx.up, query: 'GenericMetricService[@site="${siteId}"]<@host>{avg(value)}'}
