apiVersion: 1
providers:
  - name: Tickwire
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
