type: MR_RUNNING_JOB_APP
name: Running jobs
version: 0.5.1
description: The applications that run or wait in YARN.
viewPath: /apps/mr-running
configuration:
  properties:
    - {name: rmUrls, displayName: ResourceManagers, value: "", description: "The web port of each, with commas between them, as in http://rm1:8088,http://rm2:8088.", required: true}
    - {name: interval, displayName: Interval, value: 60s, description: The time from one poll to the next., required: false}
    - {name: waitMinutes, displayName: Longest wait, value: "15", description: The minutes that an application may wait to start., required: false}
    - {name: runMinutes, displayName: Longest run, value: "360", description: The minutes that an application may take., required: false}
docs:
  install: Name every ResourceManager in `rmUrls`, also those on standby. Each poll stores a row for each application, which is kept until `store.retention` says otherwise.
  uninstall: The stored rows stay.
streams:
  - streamId: ACCEPTED_APP_STREAM
    description: An application in the state ACCEPTED or RUNNING, at one poll. Times are milliseconds.
    columns:
      - {name: id, type: string}
      - {name: site, type: string}
      - {name: appName, type: string}
      - {name: queue, type: string}
      - {name: state, type: string}
      - {name: user, type: string}
      - {name: trackingUrl, type: string, required: false}
      - {name: elapsedTime, type: long}
      - {name: startedTime, type: long}
      - {name: queueUsagePercentage, type: double, required: false}
      - {name: clusterUsagePercentage, type: double, required: false}
      - {name: timestamp, type: long}
job: |
  env { job.mode = STREAMING }
  source {
    YarnApplications { plugin_output = applications, url = "${rmUrls}", site = "${siteId}", interval = "${interval}" }
  }
  transform {
    Sql { plugin_input = applications, plugin_output = running, query = "select * from dual where state = 'RUNNING'" }
    Sql { plugin_input = applications, plugin_output = accepted, query = "select * from dual where state = 'ACCEPTED'" }
  }
  sink {
    Stream { plugin_input = applications, stream = "${ACCEPTED_APP_STREAM}" }
    Entity { plugin_input = running, service = RunningJobExecutionService, tags = [site, id, queue, user] }
    Entity { plugin_input = accepted, service = AcceptedAppService, tags = [site, id, queue, user] }
  }
policies:
  - name: longWait
    description: An application was accepted and does not start.
    definition:
      type: siddhi
      value: |
        from ${ACCEPTED_APP_STREAM}[state == 'ACCEPTED' and elapsedTime > ${waitMinutes} * 60000L]
        select id, appName, queue, user, elapsedTime / 60000 as waited, timestamp
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: YARN
      subject: $appName has waited for $waited minutes
      body: $id of $user has not started. The queue $queue may be full.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "60", dedupFields: [id]}]
  - name: longRun
    description: An application takes long.
    definition:
      type: siddhi
      value: |
        from ${ACCEPTED_APP_STREAM}[state == 'RUNNING' and elapsedTime > ${runMinutes} * 60000L]
        select id, appName, queue, user, trackingUrl, elapsedTime / 60000 as taken, timestamp
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: YARN
      subject: $appName still runs after $taken minutes
      body: "$id of $user is in the queue ${queue}: $trackingUrl"
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "1440", dedupFields: [id]}]
dashboards:
  - name: Running jobs
    description: The applications that ran or waited in this time.
    charts:
      - {title: Largest share of the cluster, type: line, unit: "%", query: 'RunningJobExecutionService[@site="${siteId}"]<@queue>{max(clusterUsagePercentage)}'}
      - {title: Longest runs, type: table, unit: ms, query: 'RunningJobExecutionService[@site="${siteId}"]<@id, @appName, @user>{max(elapsedTime)}.{max(elapsedTime) desc}'}
      - {title: Longest waits, type: table, unit: ms, query: 'AcceptedAppService[@site="${siteId}"]<@id, @appName, @queue>{max(elapsedTime)}.{max(elapsedTime) desc}'}
