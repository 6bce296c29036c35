{{- if .Values.quickStart.enabled }}
{{- $name := include "barcast.name" . }}
{{- $permissions := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- /* An upgrade keeps the secrets that the installation made. */}}
{{- $secrets := (lookup "v1" "Secret" .Release.Namespace (printf "%s-quick-start" $name)).data }}
{{- if not $secrets }}
{{- $ca := genCA "barcast" 3650 }}
{{- $certificate := genSignedCert "nats" (list "127.0.0.1") (list "localhost" (printf "%s-nats" $name) (printf "%s-nats.%s.svc" $name .Release.Namespace)) 3650 $ca }}
{{- $secrets = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) }}
{{- end }}
{{- range concat (keys $permissions.users) (list "bridge" "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY") }}
{{- if not (hasKey $secrets .) }}
{{- /* NATS would read a password that starts with a digit as a number. */}}
{{- $_ := set $secrets . (printf "p%s" (randAlphaNum 19) | b64enc) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-quick-start
  labels: {{- include "barcast.labels" . | nindent 4 }}
data: {{ toJson $secrets }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-nats
  labels: {{- include "barcast.labels" . | nindent 4 }}
data:
  nats.conf: |
    listen: "0.0.0.0:4222"
    http: "0.0.0.0:8222"
    jetstream { store_dir: "/data/nats", sync_interval: always }
    tls { cert_file: "/etc/nats/tls/tls.crt", key_file: "/etc/nats/tls/tls.key" }
    authorization { users: [
      {{- range $user, $own := $permissions.users }}
      {{- $members := printf "barcast-members.%s" $user }}
      {{- $publish := concat $permissions.all $own (list $members) }}
      {{- range $own }}
      {{- if regexMatch "^barcast(-uploads)?[.]" . }}{{ $publish = append $publish (printf "barcast-stored.%s" .) }}{{ end }}
      {{- end }}
      {{- $answers := dig $user (dict "subscribe" list) $permissions.answers }}
      { user: {{ $user }}, password: $PASSWORD_{{ upper $user }}, permissions: {
          publish: {{ toRawJson $publish }}
          allow_responses: {{ default false $answers.allow_responses | toRawJson }}
          subscribe: {{ concat $permissions.subscribe $answers.subscribe (list (printf "_INBOX_%s.>" $user) $members) | toRawJson }} } }
      {{- end }}
      { user: bridge, password: $PASSWORD_BRIDGE, permissions: {{ toRawJson $permissions.bridge }} }
    ] }
{{- $secret := printf "%s-quick-start" $name }}
{{- $passwords := dict "PASSWORD_BRIDGE" "bridge" }}
{{- range keys $permissions.users }}{{ $_ := set $passwords (printf "PASSWORD_%s" (upper .)) . }}{{ end }}
{{- $nats := dict "image" .Values.quickStart.natsImage "command" (list "nats-server" "--config" "/etc/nats/config/nats.conf") "secrets" $passwords "ports" (dict "client" 4222 "monitor" 8222) "probe" (dict "path" "/healthz" "port" "monitor") }}
{{- $s3 := dict "image" .Values.quickStart.s3Image "command" (list "sh" "-c" (.Files.Get "files/seaweedfs.sh")) "ports" (dict "api" 9000) "probe" (dict "path" "/healthz" "port" "api") }}
{{- $_ := set $s3 "secrets" (dict "AWS_ACCESS_KEY_ID" "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" "AWS_SECRET_ACCESS_KEY") }}
{{- range $server, $s := dict "nats" $nats "s3" $s3 }}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s" (include "barcast.selector" $) $server }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ $server }}
  labels: {{- include "barcast.labels" $ | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    {{- range $port, $number := $s.ports }}
    - {name: {{ $port }}, port: {{ $number }}}
    {{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-{{ $server }}
  labels: {{- include "barcast.labels" $ | nindent 4 }}
spec:
  serviceName: {{ $name }}-{{ $server }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
    spec:
      {{- include "barcast.podSecurity" $ | nindent 6 }}
      containers:
        - name: {{ $server }}
          image: {{ $s.image }}
          command: {{ toJson $s.command }}
          env:
            {{- range $variable, $key := $s.secrets }}
            - {name: {{ $variable }}, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: {{ $key }}}}}
            {{- end }}
          ports:
            {{- range $port, $number := $s.ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
          readinessProbe: {httpGet: {{ toJson $s.probe }}}
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
          {{- include "barcast.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if eq $server "nats" }}
            - {name: config, mountPath: /etc/nats/config, readOnly: true}
            - {name: tls, mountPath: /etc/nats/tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ $name }}-nats}}
        - {name: tls, secret: {secretName: {{ $secret }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}}
            {{- else }}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
            {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $.Values.quickStart.storage }}}}
        {{- with $.Values.quickStart.storageClassName }}
        storageClassName: {{ . }}
        {{- end }}
{{- end }}
{{- end }}
