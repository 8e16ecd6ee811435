# Tried: the test suite runs this file in Prometheus 2.42, with another port, interval and token.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: pcsamp
    scrape_interval: 30s
    scrape_timeout: 20s
    # A copy of the exporter's --token-file that only Prometheus can read.
    authorization:
      credentials_file: /etc/prometheus/pcsamp-token
    static_configs:
      - targets: ["127.0.0.1:9847"]
