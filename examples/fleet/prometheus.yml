# Tried: the test suite runs this file in Prometheus 2.42, with another port and interval.
rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: pcsamp
    scrape_interval: 30s
    scrape_timeout: 20s
    # For an exporter with --token-file:
    # authorization:
    #   credentials_file: /etc/prometheus/pcsamp-token
    static_configs:
      - targets: ["127.0.0.1:9847"]
