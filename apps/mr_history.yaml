type: MR_HISTORY_JOB_APP
name: Finished jobs
version: 0.5.1
description: The MapReduce jobs that have ended, and their failed attempts.
viewPath: /apps/mr-history
configuration:
  properties:
    - {name: historyUrl, displayName: History server, value: "", description: "Its web port, as in http://history:19888.", required: true}
    - {name: interval, displayName: Interval, value: 60s, description: The time from one poll to the next., required: false}
    - {name: since, displayName: First look back, value: 1h, description: How far back the first start reads. Those jobs raise alerts too., required: false}
docs:
  install: The history server must let its web user view the jobs. Runs of one job are compared by their setting `eagle.job.name`, or else by their name.
  uninstall: The stored jobs and attempts stay.
streams:
  - streamId: MAP_REDUCE_JOB_STREAM
    description: A job that has ended. Times are milliseconds, and operations are reads and writes of file systems.
    columns:
      - {name: site, type: string}
      - {name: queue, type: string}
      - {name: user, type: string}
      - {name: jobType, type: string, required: false}
      - {name: jobDefId, type: string, required: false}
      - {name: jobId, type: string}
      - {name: trackingUrl, type: string}
      - {name: totalOpsPerSecond, type: double, required: false}
      - {name: mapOpsPerSecond, type: double, required: false}
      - {name: reduceOpsPerSecond, type: double, required: false}
      - {name: avgOpsPerTask, type: double, required: false}
      - {name: avgOpsPerMap, type: double, required: false}
      - {name: avgOpsPerReduce, type: double, required: false}
      - {name: avgMapTime, type: double, required: false}
      - {name: avgReduceTime, type: double, required: false}
      - {name: numTotalMaps, type: int, required: false}
      - {name: numTotalReduces, type: int, required: false}
      - {name: duration, type: long, required: false}
      - {name: currentState, type: string}
      - {name: timestamp, type: long}
  - streamId: MAP_REDUCE_TASK_ATTEMPT_STREAM
    description: A failed attempt of a task, once its job has ended.
    columns:
      - {name: site, type: string}
      - {name: rack, type: string, required: false}
      - {name: hostname, type: string, required: false}
      - {name: user, type: string}
      - {name: jobType, type: string, required: false}
      - {name: jobDefId, type: string, required: false}
      - {name: jobId, type: string}
      - {name: taskId, type: string}
      - {name: taskType, type: string}
      - {name: taskAttemptId, type: string}
      - {name: errorCategory, type: string}
      - {name: startTime, type: long}
      - {name: endTime, type: long}
      - {name: taskStatus, type: string}
      - {name: timestamp, type: long}
job: |
  env { job.mode = STREAMING, checkpoint.interval = 2000 }
  source {
    MapReduceHistory {
      plugin_output = jobs, url = "${historyUrl}", site = "${siteId}", interval = "${interval}", since = "${since}"
    }
    MapReduceHistory {
      plugin_output = attempts, url = "${historyUrl}", site = "${siteId}", interval = "${interval}", since = "${since}"
      rows = failed_attempts
    }
  }
  sink {
    Stream { plugin_input = jobs, stream = "${MAP_REDUCE_JOB_STREAM}", semantics = EXACTLY_ONCE }
    Stream { plugin_input = attempts, stream = "${MAP_REDUCE_TASK_ATTEMPT_STREAM}", semantics = EXACTLY_ONCE }
    Entity {
      plugin_input = jobs, service = JobExecutionService, tags = [site, jobId, jobType, user, queue]
      dead_letter_output = lost_jobs
    }
    Entity {
      plugin_input = attempts, service = TaskAttemptExecutionService, tags = [site, jobId, taskAttemptId, hostname]
      dead_letter_output = lost_attempts
    }
    # A job that is past the store's retention must not hold up later ones.
    Console { plugin_input = [lost_jobs, lost_attempts] }
  }
policies:
  - name: jobFailed
    description: A job has failed.
    definition:
      type: siddhi
      value: |
        from ${MAP_REDUCE_JOB_STREAM}[currentState == 'FAILED' or currentState == 'ERROR']
        select jobId, jobDefId, user, queue, trackingUrl, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: MAPREDUCE
      subject: $jobDefId has failed
      body: "$jobId of $user ran in the queue ${queue}: $trackingUrl"
  - name: failingNode
    description: Tasks of three different jobs failed on one machine within an hour.
    definition:
      type: siddhi
      value: |
        from ${MAP_REDUCE_TASK_ATTEMPT_STREAM}[not (hostname is null)]#window.time(1 hour)
        select hostname, distinctCount(jobDefId) as jobs, errorCategory, timestamp
        group by hostname having jobs >= 3
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: MAPREDUCE
      subject: Tasks of $jobs jobs have failed on $hostname
      body: The last one failed with ${errorCategory}.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "60", dedupFields: [hostname]}]
dashboards:
  - name: Finished jobs
    description: The jobs that ended in this time.
    charts:
      - {title: Jobs by outcome, type: line, query: 'JobExecutionService[@site="${siteId}"]<@currentState>{count}'}
      - {title: Latest jobs, type: table, query: 'JobExecutionService[@site="${siteId}"]{@jobId, @jobDefId, @user, @currentState, @duration}'}
      - {title: Failed attempts, type: table, query: 'TaskAttemptExecutionService[@site="${siteId}"]<@hostname, @errorCategory>{count}.{count desc}'}
