# Example Prometheus rules. Gauges describe the shared database, so every replica reports the same: take the max.
groups:
  - name: arnsync
    rules:
      - alert: ArnsyncDeadIds
        expr: max(arnsync_dead_ids) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: A base branch holds ids that AWS no longer has. The dashboard has each file and line.
      - alert: ArnsyncUnusableIds
        expr: max(arnsync_ids{state="unusable"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: A base branch holds ids that are expired, disabled or being deleted.
      - alert: ArnsyncIdsNotExamined
        expr: max(arnsync_unexamined_environments) + max(arnsync_unsearched_files) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: Some environments or files are not searched for ids, so a dead one there goes unnoticed.
      - alert: ArnsyncFailing
        expr: max(arnsync_environments{status="failed"}) + max(arnsync_repositories_failing) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: An environment or repository keeps failing. The dashboard has the error.
      - alert: ArnsyncQueueStuck
        expr: max(arnsync_queue_age_seconds) > 300
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Jobs wait more than five minutes. Add workers or a replica.
      - alert: ArnsyncIdle
        expr: absent(arnsync_runs_total) or sum(increase(arnsync_runs_total{outcome="ok"}[30m])) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No run has succeeded for half an hour.
      - alert: ArnsyncRateLimitLow
        expr: min(arnsync_github_rate_limit_remaining) < 500
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: GitHub's hourly limit is nearly spent. Raise refreshEvery, or merge open pull requests.
