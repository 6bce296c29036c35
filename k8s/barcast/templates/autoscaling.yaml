{{- if include "barcast.scaled" . }}
{{- $nats := (include "barcast.servers" . | fromYaml).nats }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "barcast.name" . }}-trainer
  labels: {{- include "barcast.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ include "barcast.name" . }}-trainer}
  minReplicaCount: 0
  maxReplicaCount: {{ .Values.autoscaling.maxTrainers }}
  pollingInterval: 10
  cooldownPeriod: {{ .Values.autoscaling.cooldownSeconds }}
  # Jobs still get a trainer while KEDA cannot read the queue.
  fallback: {failureThreshold: 3, replicas: 1}
  triggers:
    - type: nats-jetstream
      metricType: AverageValue
      metadata:
        natsServerMonitoringEndpoint: {{ required "set nats.monitoring, or autoscaling.enabled=false" $nats.monitoring | quote }}
        account: {{ $nats.account | quote }}
        stream: barcast-jobs
        consumer: train
        lagThreshold: "1"
{{- end }}
