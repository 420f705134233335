# The copies that Reflector made by itself, after their original was deleted. A mirror that a person made is left alone.
conventions:
  - name: reflector
    match:
      kind: [ConfigMap, Secret]
      annotations: reflector.v1.k8s.emberstack.com/auto-reflects=True
    read:
      original:
        from: "{annotation:reflector.v1.k8s.emberstack.com/reflects}"
        pattern: "(?<namespace>[^/]+)/(?<name>[^/]+)"
    source:
      on: hub
      namespace: "{original.namespace}"
      name: "{original.name}"
