apiVersion: apps/v1
kind: Deployment
metadata:
  name: moonbox
  namespace: moonbox
spec:
  replicas: 3
  selector:
    matchLabels:
      app: moonbox
  template:
    metadata:
      labels:
        app: moonbox
    spec:
      serviceAccountName: moonbox
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: moonbox
          args: [serve, --listen, "0.0.0.0:7878", -f, /etc/moonbox/sandbox.lua]
          env:
            - name: MOONBOX_HOME
              value: /state/moonbox
          envFrom:
            - secretRef:
                name: moonbox # MOONBOX_API_KEY, and the variables that moonbox.secret names
          ports:
            - name: http
              containerPort: 7878
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 2
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: state # only copies, so a replica can be lost
              mountPath: /state
            - name: definition
              mountPath: /etc/moonbox/sandbox.lua
              subPath: sandbox.lua # so that its real path is the same in every replica
      volumes:
        - name: state
          emptyDir: {}
        - name: definition
          configMap:
            name: definition
---
apiVersion: v1
kind: Service
metadata:
  name: moonbox
  namespace: moonbox
spec:
  selector:
    app: moonbox
  ports:
    - name: http
      port: 80
      targetPort: http
