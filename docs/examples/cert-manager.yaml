# The Secret of a Certificate that was deleted. By default, cert-manager leaves it behind.
conventions:
  - name: cert-manager
    match:
      kind: Secret
      annotations: cert-manager.io/certificate-name
      # A Secret that someone copied from another namespace has the annotation, but not this field manager.
      manager: cert-manager-certificates-issuing
    source:
      on: hub
      kind: Certificate.cert-manager.io
      name: "{annotation:cert-manager.io/certificate-name}"
