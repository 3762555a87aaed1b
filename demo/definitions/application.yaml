siteId: eu-west
appType: SYSTEM_METRIC_APP
configuration: {host: erne-server}
