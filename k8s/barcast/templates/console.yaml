{{- /* services.yaml has the console's Deployment. */}}
{{- if .Values.console.enabled }}
{{- $name := printf "%s-console" (include "barcast.name" .) }}
{{- $selector := merge (dict "app.kubernetes.io/component" "console") (include "barcast.selector" . | fromYaml) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "barcast.labels" . | nindent 4 }}
spec:
  selector: {{ toJson $selector }}
  ports: [{name: console, port: 8080, targetPort: console}]
{{- if not .Values.console.tokenSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "barcast.labels" . | nindent 4 }}
data:
  {{- /* An upgrade keeps the token that the installation made. */}}
  token: {{ dig "data" "token" (randAlphaNum 32 | b64enc) (lookup "v1" "Secret" .Release.Namespace $name) }}
{{- end }}
{{- if and .Values.networkPolicy.enabled .Values.console.from }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "barcast.labels" . | nindent 4 }}
spec:
  podSelector: {matchLabels: {{ toJson $selector }}}
  policyTypes: [Ingress]
  ingress: [{from: {{ toJson .Values.console.from }}, ports: [{port: console}]}]
{{- end }}
{{- end }}
