type: HDFS_AUDIT_LOG_MONITOR_APP
name: HDFS audit log
version: 0.5.1
description: Who does what to which files, with the sensitivity of each path and the zone of each client.
viewPath: /apps/hdfs-audit
configuration:
  properties:
    - {name: source, displayName: Source, value: file, description: "Where the log is read: file or kafka.", required: false}
    - {name: path, displayName: Log file, value: /var/log/hadoop/hdfs-audit.log, description: "With file, the log to follow.", required: false}
    - {name: brokers, displayName: Kafka brokers, value: "localhost:9092", description: "With kafka, the brokers.", required: false}
    - {name: topic, displayName: Kafka topic, value: hdfs_audit_log, description: "With kafka, the topic that has a line in each record.", required: false}
    - {name: startMode, displayName: Start, value: latest, description: "With earliest, what was logged before the first start is read too.", required: false}
    - {name: timeZone, displayName: Time zone, value: UTC, description: That of the times in the log., required: false}
docs:
  install: Have the NameNode write its audit log, with `-Dhdfs.audit.logger=INFO,RFAAUDIT` in HDFS_NAMENODE_OPTS. Then name the site's sensitive paths and zones. A line that is no audit line, or that the store refuses, goes to the log of the application's job.
  uninstall: The stored events and counts stay.
streams:
  - streamId: HDFS_AUDIT_LOG_ENRICHED_STREAM
    description: One request to a NameNode. A look-up that finds nothing gives NA.
    columns:
      - {name: src, type: string, required: false}
      - {name: dst, type: string, required: false}
      - {name: host, type: string, required: false}
      - {name: timestamp, type: long}
      - {name: allowed, type: bool}
      - {name: user, type: string}
      - {name: cmd, type: string}
      - {name: sensitivityType, type: string}
      - {name: securityZone, type: string}
  - streamId: HDFS_AUDIT_LOG_TRAFFIC_STREAM
    description: The number of one user's requests in five seconds.
    columns:
      - {name: timestamp, type: long}
      - {name: metric, type: string}
      - {name: site, type: string}
      - {name: user, type: string}
      - {name: value, type: double}
# The jobs differ only in their source. `pathKey` keeps apart the events of one millisecond, within the size of a key.
jobSetting: source
jobs:
  file: |
    env { job.mode = STREAMING, checkpoint.interval = 1000 }
    source {
      LocalFile { plugin_output = lines, path = "${path}", file_format_type = text, follow = true, start_mode = "${startMode}" }
    }
    transform {
      HdfsAudit {
        plugin_input = lines, plugin_output = events, dead_letter_output = unparsed
        site = "${siteId}", time_zone = "${timeZone:UTC}"
      }
      Policy {
        plugin_input = events, plugin_output = [traffic, notable]
        query = """
          from events#window.timeBatch(5 sec)
          select max(timestamp) as timestamp, 'hdfs.audit.requests' as metric, '${siteId}' as site, user,
            convert(count(), 'double') as value
          group by user
          insert into traffic;
          from events[not allowed or sensitivityType != 'NA']
          select '${siteId}' as site, timestamp, user, host, cmd, src, dst, allowed, sensitivityType, securityZone,
            str:substr(default(src, ''), 0, minimum(str:length(default(src, '')), 400)) as pathKey
          insert into notable;"""
      }
    }
    sink {
      Stream { plugin_input = events, stream = "${HDFS_AUDIT_LOG_ENRICHED_STREAM}", semantics = EXACTLY_ONCE }
      Stream { plugin_input = traffic, stream = "${HDFS_AUDIT_LOG_TRAFFIC_STREAM}", semantics = EXACTLY_ONCE }
      Entity { plugin_input = traffic, service = GenericMetricService, dead_letter_output = lost_traffic }
      Entity { plugin_input = notable, service = HdfsAuditEventService, tags = [site, user, cmd, pathKey], dead_letter_output = lost_events }
      Console { plugin_input = [unparsed, lost_traffic, lost_events] }
    }
  kafka: |
    env { job.mode = STREAMING, checkpoint.interval = 1000 }
    source {
      Kafka {
        plugin_output = lines, bootstrap.servers = "${brokers}", topic = "${topic}", start_mode = "${startMode}"
        consumer.group = "erne-hdfs-audit-${siteId}"
      }
    }
    transform {
      HdfsAudit {
        plugin_input = lines, plugin_output = events, dead_letter_output = unparsed
        site = "${siteId}", time_zone = "${timeZone:UTC}"
      }
      Policy {
        plugin_input = events, plugin_output = [traffic, notable]
        query = """
          from events#window.timeBatch(5 sec)
          select max(timestamp) as timestamp, 'hdfs.audit.requests' as metric, '${siteId}' as site, user,
            convert(count(), 'double') as value
          group by user
          insert into traffic;
          from events[not allowed or sensitivityType != 'NA']
          select '${siteId}' as site, timestamp, user, host, cmd, src, dst, allowed, sensitivityType, securityZone,
            str:substr(default(src, ''), 0, minimum(str:length(default(src, '')), 400)) as pathKey
          insert into notable;"""
      }
    }
    sink {
      Stream { plugin_input = events, stream = "${HDFS_AUDIT_LOG_ENRICHED_STREAM}", semantics = EXACTLY_ONCE }
      Stream { plugin_input = traffic, stream = "${HDFS_AUDIT_LOG_TRAFFIC_STREAM}", semantics = EXACTLY_ONCE }
      Entity { plugin_input = traffic, service = GenericMetricService, dead_letter_output = lost_traffic }
      Entity { plugin_input = notable, service = HdfsAuditEventService, tags = [site, user, cmd, pathKey], dead_letter_output = lost_events }
      Console { plugin_input = [unparsed, lost_traffic, lost_events] }
    }
policies:
  - name: sensitiveDelete
    description: A sensitive path was deleted or moved to the trash.
    definition:
      type: siddhi
      value: |
        from ${HDFS_AUDIT_LOG_ENRICHED_STREAM}[allowed and sensitivityType != 'NA'
          and (cmd == 'delete' or (cmd == 'rename' and str:contains(dst, '/.Trash/')))]
        select user, host, src, sensitivityType, securityZone, timestamp
        insert into alerts;
    alertDefinition:
      severity: CRITICAL
      category: SECURITY
      subject: $user has deleted $src
      body: The path is marked ${sensitivityType}. The request came from $host, in the zone ${securityZone}.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "10", dedupFields: [user, sensitivityType]}]
  - name: sensitiveDenied
    description: Someone was refused a sensitive path.
    definition:
      type: siddhi
      value: |
        from ${HDFS_AUDIT_LOG_ENRICHED_STREAM}[not allowed and sensitivityType != 'NA']
        select user, host, cmd, src, sensitivityType, securityZone, timestamp
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: SECURITY
      subject: $user was refused $cmd of $src
      body: The path is marked ${sensitivityType}. The request came from $host, in the zone ${securityZone}.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "10", dedupFields: [user, sensitivityType]}]
  - name: manyDenied
    description: Someone was refused ten times within a minute. It needs no rules.
    definition:
      type: siddhi
      value: |
        from ${HDFS_AUDIT_LOG_ENRICHED_STREAM}[not allowed]#window.time(1 min)
        select user, count() as refusals, host, src, timestamp
        group by user having refusals >= 10
        insert into alerts;
    alertDefinition:
      severity: WARNING
      category: SECURITY
      subject: $user was refused $refusals times within a minute
      body: The last request was for $src, from ${host}.
    alertDeduplications: [{outputStreamId: alerts, dedupIntervalMin: "10", dedupFields: [user]}]
dashboards:
  - name: HDFS audit
    description: Requests to the NameNode.
    charts:
      - {title: Requests, type: line, metricName: hdfs.audit.requests, query: 'GenericMetricService[@site="${siteId}"]<@site>{sum(value)}'}
      - {title: Busiest users, type: table, metricName: hdfs.audit.requests, query: 'GenericMetricService[@site="${siteId}"]<@user>{sum(value)}.{sum(value) desc}'}
      - {title: Use of sensitive paths, type: table, query: 'HdfsAuditEventService[@site="${siteId}" AND @sensitivityType!="NA"]<@sensitivityType, @user, @cmd>{count}.{count desc}'}
      - {title: Refused requests, type: table, query: 'HdfsAuditEventService[@site="${siteId}" AND @allowed="false"]{@user, @host, @cmd, @src}'}
