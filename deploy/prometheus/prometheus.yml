global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gateway
    authorization:
      credentials_file: /secrets/monitoring/admin-read-token
    static_configs:
      - targets: ["gateway:8080"]

  - job_name: game-server
    static_configs:
      - targets: ["game-1:9100", "game-2:9100"]
