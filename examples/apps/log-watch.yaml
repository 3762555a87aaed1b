type: LOG_WATCH
name: Log watch
version: 1.0.0
description: Alerts on the lines of a log that have a word.
configuration:
  properties:
    - {name: path, displayName: Log file, description: The file to follow., required: true}
    - {name: word, displayName: Word, value: ERROR, description: What makes a line an alert.}
streams:
  - streamId: LINES
    columns: [{name: content, type: string}]
job: |
  env { job.mode = STREAMING }
  source { LocalFile { path = "${path}", file_format_type = text, follow = true } }
  sink { Stream { stream = "${LINES}" } }
policies:
  - name: wordFound
    definition:
      value: from ${LINES}[str:contains(content, '${word}')] insert into alerts
    alertDefinition: {subject: $content}
