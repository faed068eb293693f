apiVersion: v1
kind: Namespace
metadata:
  name: moonbox
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Keep nothing else here: the server can read every Secret and enter every pod of this namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: sandboxes
  labels:
    # The gateway needs NET_ADMIN and NET_RAW, which the other two levels forbid. See admission.yaml.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: sandboxes
  namespace: sandboxes
spec:
  hard:
    secrets: "1000" # one for each sandbox, running or not
