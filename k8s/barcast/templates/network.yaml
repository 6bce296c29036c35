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
    {{- if (include "barcast.servers" . | fromYaml).s3.identity }}
    # EKS Pod Identity's agent and the instance's metadata service give credentials on port 80.
    - ports: [{port: 80}]
      to:
        - ipBlock: {cidr: 169.254.170.23/32}
        - ipBlock: {cidr: 169.254.169.254/32}
        - ipBlock: {cidr: "fd00:ec2::23/128"}
    {{- end }}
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
      ports: [{port: client}, {port: monitor}, {port: api}]
{{- end }}
{{- end }}
