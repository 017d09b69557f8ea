resources:
  - binding.yaml
