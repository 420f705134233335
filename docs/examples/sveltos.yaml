# What a Sveltos ClusterProfile deployed on a managed cluster, after the profile was deleted.
# The hub is the managed cluster, and upstream is the management cluster.
# A profile with stopMatchingBehavior: LeavePolicies leaves these on purpose, so read each finding before you approve it.
conventions:
  - name: sveltos
    match:
      annotations: projectsveltos.io/owner-kind=ClusterProfile, projectsveltos.io/owner-name
    source:
      kind: ClusterProfile.config.projectsveltos.io
      name: "{annotation:projectsveltos.io/owner-name}"
    tenant: "{annotation:projectsveltos.io/owner-name}"
