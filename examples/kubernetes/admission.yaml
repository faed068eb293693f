# The namespace's Pod Security level allows everything, for the sake of two capabilities. This keeps
# whoever may create pods there away from the node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: moonbox-sandboxes
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: a sandbox shares no namespace with its node
      expression: >
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false)
    - message: a sandbox mounts nothing of its node
      expression: object.spec.?volumes.orValue([]).all(volume, !has(volume.hostPath))
    - message: a sandbox is not privileged
      expression: variables.containers.all(container, !container.?securityContext.?privileged.orValue(false))
    - message: a sandbox takes no port of its node
      expression: variables.containers.all(container, container.?ports.orValue([]).all(port, !has(port.hostPort)))
    - message: a sandbox keeps its seccomp profile
      expression: >
        object.spec.?securityContext.?seccompProfile.?type.orValue('Unconfined') != 'Unconfined' &&
        variables.containers.all(container,
          container.?securityContext.?seccompProfile.?type.orValue('') != 'Unconfined')
    - message: a sandbox has no capabilities but those that moonbox asks for
      expression: >
        variables.containers.all(container,
          container.?securityContext.?capabilities.?add.orValue([]).all(name, name in [
            'AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'NET_ADMIN', 'NET_BIND_SERVICE',
            'NET_RAW', 'SETFCAP', 'SETGID', 'SETUID', 'SYS_CHROOT']))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: moonbox-sandboxes
spec:
  policyName: moonbox-sandboxes
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: sandboxes
