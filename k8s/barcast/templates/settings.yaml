apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "barcast.name" . }}
  labels: {{- include "barcast.labels" . | nindent 4 }}
data:
  barcast.yaml: |
    {{- include "barcast.settings" . | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "barcast.name" . }}
  labels: {{- include "barcast.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
