# Prometheus rules. Every gateway reports the same numbers, hence max(). The file counts fall when a collection is
# deleted or a job retried, which rate() would take for a restart, hence the differences.
groups:
  - name: sightword
    rules:
      - record: sightword:files:settled_15m
        expr: >
          clamp_min(max by (namespace, outcome) (sightword_files_total)
          - max by (namespace, outcome) (sightword_files_total offset 15m), 0)

      - alert: SightwordBacklogStalled
        expr: >
          max by (namespace) (sightword_backlog_images) > 0
          and sum by (namespace) (sightword:files:settled_15m) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Files are waiting, and none has been finished for a quarter of an hour.
          description: "`sightword jobs show` says what holds the job up."

      - alert: SightwordFailureRateHigh
        expr: >
          (sum by (namespace) (sightword:files:settled_15m{outcome="failed"}) >= 10)
          / sum by (namespace) (sightword:files:settled_15m{outcome=~"done|failed"}) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of new files are failing."
          description: "`sightword jobs show` lists them with their reasons."

      - alert: SightwordBacklogWithoutWorker
        expr: >
          max by (namespace, stage) (sightword_backlog_batches) > 0
          and max by (namespace, stage) (sightword_worker_slots) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Work is waiting, and no {{ $labels.stage }} worker is running.
          description: Look at its pods, and at the autoscaler if it was scaled to zero.

      - alert: SightwordDown
        expr: max by (namespace) (sightword_catalog_up) == 0 or absent(sightword_catalog_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gateway answers, or none can read the catalog. The other alerts are blind meanwhile.
