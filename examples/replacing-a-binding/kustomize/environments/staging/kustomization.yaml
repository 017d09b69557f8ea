resources:
  - ../../base
patches:
  - path: binding.yaml
    target: { kind: TargetGroupBinding, name: web }
    options: { allowNameChange: true }
