image:
  # Build it from k8s/Dockerfile.
  repository: barcast
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

nats:
  # Your servers, with JetStream and sync_interval: always.
  url: ""
  # Copies of each stream.
  replicas: 3
  # A Secret with a key for each service. With auth "password" it holds the password of the user with the service's
  # name, and with "credentials" a NATS credentials file.
  secret: ""
  auth: password
  # A Secret whose ca.crt signed the servers' certificates. With clientCertificate, its tls.crt and tls.key are presented.
  tlsSecret: ""
  clientCertificate: false
  # HOST:PORT of the servers' monitoring, and the account, from which KEDA reads the queue's depth.
  # NATS's own chart serves it on its headless service, such as nats-headless.nats:8222.
  monitoring: ""
  account: "$G"

s3:
  # s3://BUCKET/PREFIX. The bucket must exist.
  store: ""
  endpoint: https://s3.amazonaws.com
  region: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  secret: ""
  # Take credentials from the cloud instead, by the service account. It opens port 80 to the cloud's credential services.
  identity: false

oanda:
  # A Secret whose key "token" is the API token. Only ingest and the executor get it.
  secret: ""
  url: https://api-fxpractice.oanda.com
  # Series to take, such as EURUSD:H1.
  feeds: []
  realMoney: false

# The web console, which also sends the alerts. It has one replica, and always asks for a token.
console:
  enabled: false
  readOnly: false
  # A Secret whose key "token" has 16 characters or more. Without one, the chart makes a token.
  tokenSecret: ""
  # A Secret whose key "webhook" is the URL to which alerts are posted.
  alertSecret: ""
  # Who may reach it, such as your ingress controller. `kubectl port-forward` needs no entry.
  from: []
  # Overrides common, as an entry of services does.
  pod: {}

serviceAccount:
  annotations: {}

# Each entry of services overrides these.
common:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  # More variables, as in a container: [{name: HTTPS_PROXY, value: "http://proxy:3128"}].
  env: []
  runtimeClassName: ""
  priorityClassName: ""
  # GPUs for each replica. With any, it must find one, and it tolerates their taint.
  gpus: 0

services:
  ingest: {}
  features: {}
  inferencer: {}
  calibrator: {}
  executor: {}
  trainer:
    # Used only without KEDA.
    replicas: 1
    gpus: 1
    resources:
      requests: {cpu: "2", memory: 2Gi}
      limits: {memory: 8Gi}

gpuResource: nvidia.com/gpu
# Where pods with a GPU look for its driver first. GKE mounts it here; elsewhere the folders are absent and do no harm.
gpuLibraryPath: /usr/local/nvidia/lib64:/usr/local/nvidia/lib

# Trainers scale from zero, one for each job, where KEDA is installed.
autoscaling:
  enabled: true
  maxTrainers: 8
  cooldownSeconds: 300

networkPolicy:
  enabled: true
  # Who may read /metrics.
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  # Where the services may go, beside DNS and the quick start's servers. Narrow it to your NATS and S3.
  egress:
    - ports: [{port: 4222}, {port: 443}]
  # Who may reach the quick start's servers, beside the services.
  clientsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: keda}}

# The ServiceMonitor and the alert rules need the Prometheus operator, and are left out without it.
monitoring:
  enabled: true
  # Prometheus takes only what its selectors match. kube-prometheus-stack needs {release: NAME_OF_ITS_RELEASE}.
  labels: {}
  dashboardLabels: {grafana_dashboard: "1"}

# One NATS server and one SeaweedFS for S3, with generated passwords and certificates. They replace nats and s3 above.
quickStart:
  enabled: false
  natsImage: nats:2.15-alpine
  s3Image: chrislusf/seaweedfs:4.18
  storage: 10Gi
  storageClassName: ""
