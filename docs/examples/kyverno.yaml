# What a generate rule of a Kyverno ClusterPolicy made, after the policy was deleted.
# Kyverno leaves these on purpose if the rule did not synchronize them, so read each finding before you approve it.
conventions:
  - name: kyverno
    match:
      # The policy's namespace is empty for a ClusterPolicy.
      labels: generate.kyverno.io/policy-name, generate.kyverno.io/rule-name, generate.kyverno.io/policy-namespace=
    source:
      on: hub
      kind: ClusterPolicy.kyverno.io
      name: "{label:generate.kyverno.io/policy-name}"
    tenant: "{label:generate.kyverno.io/policy-name}"
