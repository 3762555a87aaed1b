type: JPM_WEB_APP
name: Job Performance Monitoring Web
version: 0.5.1
description: Running and finished jobs side by side. It has no job of its own.
viewPath: /apps/jpm
configuration:
  properties:
    - {name: service.host, displayName: Eagle Service Host, value: localhost, description: Eagle's clients set it. It changes nothing here., required: false}
    - {name: service.port, displayName: Eagle Service Port, value: "8080", description: Eagle's clients set it. It changes nothing here., required: false}
docs:
  install: Install MR_RUNNING_JOB_APP and MR_HISTORY_JOB_APP on the site first. It shows what they store.
  uninstall: It has stored nothing.
dependencies:
  - {type: MR_RUNNING_JOB_APP, version: 0.5.1, required: true}
  - {type: MR_HISTORY_JOB_APP, version: 0.5.1, required: true}
policies:
  - name: jobSlower
    description: A job took twice as long as its last good run of the past eight days, and at least a minute more.
    definition:
      type: siddhi
      value: |
        from every was = ${MAP_REDUCE_JOB_STREAM}[currentState == 'SUCCEEDED']
          -> now = ${MAP_REDUCE_JOB_STREAM}[currentState == 'SUCCEEDED' and jobDefId == was.jobDefId and user == was.user]
          within 8 days
        select now.jobId, now.jobDefId, now.trackingUrl, now.duration / 1000 as taken, was.duration / 1000 as usual,
          now.timestamp
        having taken > 2 * usual and taken >= usual + 60
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: MAPREDUCE
      subject: $jobDefId has become slower
      body: "$jobId took $taken s, and the run before it $usual s: $trackingUrl"
dashboards:
  - name: Job performance
    description: Where the cluster's time goes.
    charts:
      - {title: Mean duration, type: line, unit: ms, query: 'JobExecutionService[@site="${siteId}"]<@queue>{avg(duration)}'}
      - {title: Longest wait, type: line, unit: ms, query: 'AcceptedAppService[@site="${siteId}"]<@queue>{max(elapsedTime)}'}
      - {title: Time by user, type: table, query: 'JobExecutionService[@site="${siteId}"]<@user>{count, sum(duration)}.{sum(duration) desc}'}
      - {title: Slowest jobs, type: table, query: 'JobExecutionService[@site="${siteId}"]<@jobDefId>{count, avg(duration), max(duration)}.{max(duration) desc}'}
      - {title: Largest applications, type: table, unit: "%", query: 'RunningJobExecutionService[@site="${siteId}"]<@id, @appName>{max(clusterUsagePercentage)}.{max(clusterUsagePercentage) desc}'}
