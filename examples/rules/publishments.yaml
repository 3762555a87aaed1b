publishments:
  - name: log
    type: File
    policyIds: ["*"]
    properties: {fileName: "${ALERT_LOG:out/alerts.log}"}
