resources: [namespaces.yaml, admission.yaml, rbac.yaml, server.yaml]

configMapGenerator:
  - name: definition
    namespace: moonbox
    files: [sandbox.lua]

images:
  - name: moonbox
    newName: registry.example/moonbox # here and in sandbox.lua
    newTag: 0.1.0
