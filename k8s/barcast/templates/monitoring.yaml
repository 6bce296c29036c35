{{- if .Values.monitoring.enabled }}
{{- $name := include "barcast.name" . }}
{{- $labels := merge (include "barcast.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  labels: {{ merge (dict "app.kubernetes.io/component" "metrics") $labels | toJson }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "barcast.selector" . | nindent 4 }}
  ports: [{name: http, port: 8080, targetPort: http}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ merge (deepCopy .Values.monitoring.dashboardLabels) $labels | toJson }}
data:
  barcast.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "barcast.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  podTargetLabels: [barcast-service]
  endpoints: [{port: http, path: /metrics, interval: 15s}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "NAMESPACE" .Release.Namespace | nindent 2 }}
{{- end }}
{{- end }}
