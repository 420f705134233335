# The copies that kcp's api-syncagent makes on a service cluster. Upstream is kcp, with no /clusters/... in its URL.
# Put in your agent's name, the kind on the service cluster, and the kind that the PublishedResource gives it in kcp.
conventions:
  - name: api-syncagent
    match:
      kind: Database.example.com
      labels: syncagent.kcp.io/agent-name=my-agent, syncagent.kcp.io/remote-object-cluster
      annotations: syncagent.kcp.io/remote-object-name
    source:
      path: "/clusters/{label:syncagent.kcp.io/remote-object-cluster}"
      kind: Database.example.com
      namespace: "{annotation:syncagent.kcp.io/remote-object-namespace}"
      name: "{annotation:syncagent.kcp.io/remote-object-name}"
    tenant: "{label:syncagent.kcp.io/remote-object-cluster}"
