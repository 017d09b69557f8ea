# Both check the whole repository, since a finding can involve several files.
- id: arnsync-check
  name: arnsync check
  description: Checks TargetGroupBindings, Services, templates and AWS ids, without asking AWS. Builds arnsync from source.
  entry: arnsync check --offline
  language: rust
  pass_filenames: false
- id: arnsync-check-system
  name: arnsync check
  description: The same, with the arnsync that is on PATH.
  entry: arnsync check --offline
  language: system
  pass_filenames: false
