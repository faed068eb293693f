# One line for each request of a service account, by which the benchmark counts a server's calls.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - level: Metadata
    userGroups: [system:serviceaccounts]
