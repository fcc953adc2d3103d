# What rcompute prints in a rank of a job, for the rcompute that started the job.
texts:
  - name: rank_failed
    pattern: 'rank (?<rank>\d+) on (?<host>\S+) has failed'
    outcome: abort
