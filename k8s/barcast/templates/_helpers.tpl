{{- define "barcast.name" -}}
{{- ternary .Release.Name (printf "%s-barcast" .Release.Name) (contains "barcast" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "barcast.selector" -}}
app.kubernetes.io/name: barcast
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end -}}

{{- define "barcast.labels" -}}
{{ include "barcast.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The nats and s3 values, or the quick start's in their place. */}}
{{- define "barcast.servers" -}}
{{- $name := include "barcast.name" . -}}
{{- if .Values.quickStart.enabled -}}
nats:
  url: tls://{{ $name }}-nats:4222
  replicas: 1
  secret: {{ $name }}-quick-start
  auth: password
  tlsSecret: {{ $name }}-quick-start
  monitoring: {{ $name }}-nats.{{ .Release.Namespace }}.svc:8222
  account: "$G"
s3: {store: "s3://barcast", endpoint: "http://{{ $name }}-s3:9000", region: us-east-1, secret: {{ $name }}-quick-start, identity: false}
{{- else -}}
{{- $_ := required "set nats.url, or quickStart.enabled" .Values.nats.url -}}
{{- $_ := required "set s3.store, or quickStart.enabled" .Values.s3.store -}}
{{- pick .Values "nats" "s3" | toYaml -}}
{{- end -}}
{{- end -}}

{{- define "barcast.settings" -}}
{{- $servers := include "barcast.servers" . | fromYaml -}}
nats: {{ $servers.nats.url | quote }}
replicas: {{ $servers.nats.replicas }}
{{- if $servers.nats.tlsSecret }}
nats_ca: /etc/barcast/tls/ca.crt
{{- end }}
{{- if $servers.nats.clientCertificate }}
nats_certificate: /etc/barcast/tls/tls.crt
nats_key: /etc/barcast/tls/tls.key
{{- end }}
store: {{ $servers.s3.store | quote }}
s3_endpoint: {{ $servers.s3.endpoint | quote }}
s3_region: {{ $servers.s3.region | quote }}
s3_identity: {{ $servers.s3.identity }}
http: 0.0.0.0:8080
oanda_url: {{ .Values.oanda.url | quote }}
real_money: {{ .Values.oanda.realMoney }}
feed: {{ toJson .Values.oanda.feeds }}
{{- end -}}

{{/* The Secret with the console's token. */}}
{{- define "barcast.consoleSecret" -}}
{{- default (printf "%s-console" (include "barcast.name" .)) .Values.console.tokenSecret -}}
{{- end -}}

{{/* Not empty where KEDA scales the trainers. */}}
{{- define "barcast.scaled" -}}
{{- if and .Values.autoscaling.enabled (.Capabilities.APIVersions.Has "keda.sh/v1alpha1") }}true{{ end -}}
{{- end -}}

{{/* A Kubernetes quantity, such as 2Gi or 500M, in bytes. */}}
{{- define "barcast.bytes" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) -}}
{{- if not (hasKey $units $unit) }}{{ fail (printf "the memory limit %v needs a unit such as Mi or Gi" .) }}{{ end -}}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit) | int64 -}}
{{- end -}}

{{/* What the restricted pod security level asks of a pod, and of a container. */}}
{{- define "barcast.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
{{- end -}}

{{- define "barcast.containerSecurity" -}}
securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
{{- end -}}
