policies:
  - name: cpu-saturated
    description: A host's processors average over 85% for ten seconds.
    siteId: eu-west
    definition:
      value: |
        from metrics[site == 'eu-west' and metric == 'cpu']
          #window.externalTime(timestamp, 10 sec)
        select host, math:round(avg(value)) as percent, timestamp
        group by host having percent > 85
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: HOSTS
      subject: The processors of $host are ${percent}% busy
      body: $host has averaged ${percent}% over ten seconds. Requests queue up if that lasts.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [host]}]

  - name: overload-slows-shop
    description: Busy processors are followed by slow responses on the same host.
    siteId: eu-west
    definition:
      value: |
        from every busy = metrics[site == 'eu-west' and metric == 'cpu' and value > 90]
          -> slow = metrics[host == busy.host and metric == 'latency' and value > 400]
          within 30 sec
        select slow.host, math:round(busy.value) as cpu, math:round(slow.value) as latency, slow.timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: SHOP
      subject: $host is overloaded and takes $latency ms to answer
      body: Its processors reached ${cpu}%, and then responses slowed to $latency ms. Move traffic to the other web server.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [host]}]

  - name: memory-exhausted
    description: Over 92% of a host's memory is in use.
    siteId: eu-west
    definition:
      value: |
        from metrics[site == 'eu-west' and metric == 'memory' and value > 92]
        select host, math:round(value) as percent, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: HOSTS
      subject: $host is running out of memory
      body: ${percent}% of its memory is in use. Look for a query that sorts a large table.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [host]}]

  - name: slow-responses
    description: A host's responses average over 400 ms for ten seconds.
    siteId: us-east
    definition:
      value: |
        from metrics[site == 'us-east' and metric == 'latency']
          #window.externalTime(timestamp, 10 sec)
        select host, math:round(avg(value)) as mean, math:round(max(value)) as worst, timestamp
        group by host having mean > 400
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: SHOP
      subject: $host takes $mean ms to answer
      body: Its responses have averaged $mean ms over ten seconds, and the slowest took $worst ms.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [host]}]

  - name: responses-recovered
    description: A host that was slow answers quickly again.
    siteId: us-east
    definition:
      value: |
        from every slow = metrics[site == 'us-east' and metric == 'latency' and value > 400]
          -> quick = metrics[host == slow.host and metric == 'latency' and value < 200]
          within 2 min
        select quick.host, math:round(quick.value) as latency, quick.timestamp
        insert into alerts;
    alertDefinition:
      severity: OK
      category: SHOP
      subject: $host answers quickly again
      body: Its responses are back at $latency ms.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [host]}]

  - name: disk-filling
    description: A disk is over 90% full.
    siteId: us-east
    definition:
      value: |
        from metrics[site == 'us-east' and metric == 'disk' and value > 90]
        select host, math:round(value) as percent, timestamp
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: HOSTS
      subject: The disk of $host is ${percent}% full
      body: The database on $host stops taking orders once its disk is full.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT30M, dedupFields: [host]}]

  - name: host-silent
    description: A host has sent no reading for 15 seconds.
    siteId: us-east
    inputStreams: [metrics]
    outputStreams: [alerts]
    definition:
      type: nodataalert
      value: PT15S,provided,us-web-1,us-web-2,us-db-1
      properties: {nodataColumnName: host}
    alertDefinition:
      severity: FATAL
      category: HOSTS
      subject: $host has gone silent
      body: No reading has come from $host for 15 seconds. It may be down, or cut off from the network.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [host]}]

  - name: card-testing
    description: One customer has eight payments declined within half a minute.
    siteId: eu-west
    definition:
      value: |
        from orders[site == 'eu-west' and payment == 'declined']
          #window.externalTime(timestamp, 30 sec)
        select customer, count() as declined, math:round(sum(total_eur)) as attempted_eur, timestamp
        group by customer having declined >= 8
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: FRAUD
      subject: Customer $customer may be testing stolen cards
      body: $declined payments for $attempted_eur EUR in all were declined within half a minute.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT2M, dedupFields: [customer]}]

  - name: large-order
    description: An order is worth over 600 EUR. Disabled, since it fires too often.
    siteId: us-east
    policyStatus: DISABLED
    definition:
      value: |
        from orders[site == 'us-east' and payment == 'paid' and total_eur > 600]
        select order_id, customer, total_eur, timestamp
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: FRAUD
      subject: Order $order_id is worth $total_eur EUR
      body: Check the address of customer $customer before it ships.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: PT10M, dedupFields: [customer]}]

  - name: job-failed
    description: A job of this server has failed.
    siteId: eu-west
    definition:
      value: |
        from ERNE_JOB_EVENTS[jobStatus == 'FAILED']
        select jobName, errorMessage, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: JOBS
      subject: The job $jobName has failed
      body: $errorMessage

publishments:
  - name: alert-log
    type: File
    policyIds: ["*"]
    properties: {fileName: "${shop}/alerts/all.log", rotate_every_kb: 1024, number_of_files: 2}
  - name: on-call
    type: File
    policyIds: ["*"]
    properties: {fileName: "${shop}/alerts/on-call.log", severitys: "CRITICAL,FATAL", rotate_every_kb: 1024, number_of_files: 2}
