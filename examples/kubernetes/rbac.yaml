apiVersion: v1
kind: ServiceAccount
metadata:
  name: moonbox
  namespace: moonbox
---
# All that any caller of the provider needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: moonbox
  namespace: sandboxes
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create] # which one a WebSocket needs depends on the version of Kubernetes
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get, list, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [events] # to say why a pod does not start
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: moonbox
  namespace: sandboxes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: moonbox
subjects:
  - kind: ServiceAccount
    name: moonbox
    namespace: moonbox
