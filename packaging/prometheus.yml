# A scrape configuration for hosts that run `nettrace serve --listen :9782`.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nettrace
    scrape_interval: 15s
    static_configs:
      - targets: ["router1:9782", "kvm1:9782"]
