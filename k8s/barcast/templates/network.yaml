{{- if .Values.networkPolicy.enabled }}
{{- $name := include "barcast.name" . }}
{{- $release := include "barcast.selector" . | fromYaml }}
{{- $services := dict "matchLabels" $release "matchExpressions" (list (dict "key" "barcast-service" "operator" "Exists")) }}
{{- $servers := dict "matchLabels" $release "matchExpressions" (list (dict "key" "barcast-service" "operator" "DoesNotExist")) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "barcast.labels" . | nindent 4 }}
spec:
  podSelector: {{ toJson $services }}
  policyTypes: [Ingress, Egress]
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress: [{from: {{ toJson . }}, ports: [{port: http}]}]
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{podSelector: {{ toJson $servers }}}]
    {{- range .Values.networkPolicy.egress }}
    - {{ toJson . }}
    {{- end }}
{{- if .Values.quickStart.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-quick-start
  labels: {{- include "barcast.labels" . | nindent 4 }}
spec:
  podSelector: {{ toJson $servers }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ prepend .Values.networkPolicy.clientsFrom (dict "podSelector" $services) | toJson }}
{{- end }}
{{- end }}
