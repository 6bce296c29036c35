{{- $name := include "barcast.name" . }}
{{- $servers := include "barcast.servers" . | fromYaml }}
{{- $all := deepCopy .Values.services }}
{{- if .Values.console.enabled }}
{{- $_ := set $all "console" (merge (dict "replicas" 1) .Values.console.pod) }}
{{- end }}
{{- range $service, $own := $all }}
{{- $console := eq $service "console" }}
{{- $s := mergeOverwrite (deepCopy $.Values.common) (deepCopy $own) }}
{{- if $console }}{{ $_ := set $s "gpus" 0 }}{{ end }}
{{- if $s.gpus }}
{{- $s = mergeOverwrite $s (dict "resources" (dict "limits" (dict $.Values.gpuResource $s.gpus))) }}
{{- $_ := set $s "tolerations" (append $s.tolerations (dict "key" $.Values.gpuResource "operator" "Exists" "effect" "NoSchedule")) }}
{{- end }}
{{- $token := and $.Values.oanda.secret (has $service (list "ingest" "executor")) }}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s" (include "barcast.selector" $) $service }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $service }}
  labels: {{- include "barcast.labels" $ | nindent 4 }}
spec:
  {{- if not (and (eq $service "trainer") (include "barcast.scaled" $)) }}
  replicas: {{ $s.replicas }}
  {{- end }}
  {{- if $s.gpus }}
  # The old pod goes first, since the new one may need its GPU.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- else if $console }}
  # Two at once would send each alert twice.
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
        barcast-service: {{ $service }}
      annotations: {{ merge (dict "checksum/settings" (include "barcast.settings" $ | sha256sum)) $s.podAnnotations | toJson }}
    spec:
      {{- include "barcast.podSecurity" $ | nindent 6 }}
      serviceAccountName: {{ $name }}
      # A trainer takes up to a minute to save its step.
      terminationGracePeriodSeconds: {{ ternary 90 30 (eq $service "trainer") }}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      {{- range $key, $value := pick $s "nodeSelector" "tolerations" "affinity" "runtimeClassName" "priorityClassName" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      containers:
        - name: barcast
          image: "{{ $.Values.image.repository }}:{{ default $.Chart.AppVersion $.Values.image.tag }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            {{- if $console }}
            - console
            - --console-token-file=/etc/barcast/console/token
            - --read-only={{ $.Values.console.readOnly }}
            {{- if $.Values.console.alertSecret }}
            - --alert-webhook-file=/etc/barcast/alerts/webhook
            {{- end }}
            {{- else }}
            - serve
            - {{ $service }}
            - --device={{ ternary "gpu" "cpu" (gt (int $s.gpus) 0) }}
            {{- end }}
            - --config=/etc/barcast/settings/barcast.yaml
            {{- if $servers.nats.secret }}
            - --nats-user={{ $service }}
            - --nats-{{ ternary "password-file" "credentials" (eq $servers.nats.auth "password") }}=/etc/barcast/nats/secret
            {{- end }}
            {{- if $token }}
            - --oanda-token-file=/etc/barcast/oanda/token
            {{- end }}
          env:
            {{- with dig "resources" "limits" "memory" "" $s }}
            # Go's heap leaves room for the rest of the process. A GPU's driver and its compilers need more.
            {{- $percent := ternary 50 80 (gt (int $s.gpus) 0) }}
            - {name: GOMEMLIMIT, value: "{{ div (mul (include "barcast.bytes" .) $percent) 100 }}"}
            {{- end }}
            {{- if and $s.gpus $.Values.gpuLibraryPath }}
            - {name: LD_LIBRARY_PATH, value: {{ quote $.Values.gpuLibraryPath }}}
            {{- end }}
            {{- if $servers.s3.secret }}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom: {secretKeyRef: {name: {{ $servers.s3.secret }}, key: {{ . }}}}
            {{- end }}
            {{- end }}
            {{- range $s.env }}
            - {{ toJson . }}
            {{- end }}
          {{- /* The console has no metrics, and stays ready while NATS is down, so that its pages can say so. */}}
          {{- $port := ternary "console" "http" $console }}
          ports: [{name: {{ $port }}, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /livez, port: {{ $port }}}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: {{ ternary "/livez" "/readyz" $console }}, port: {{ $port }}}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ toJson $s.resources }}
          {{- include "barcast.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: settings, mountPath: /etc/barcast/settings, readOnly: true}
            {{- if $servers.nats.secret }}
            - {name: nats, mountPath: /etc/barcast/nats, readOnly: true}
            {{- end }}
            {{- if $servers.nats.tlsSecret }}
            - {name: tls, mountPath: /etc/barcast/tls, readOnly: true}
            {{- end }}
            {{- if $token }}
            - {name: oanda, mountPath: /etc/barcast/oanda, readOnly: true}
            {{- end }}
            {{- if $console }}
            - {name: console, mountPath: /etc/barcast/console, readOnly: true}
            {{- if $.Values.console.alertSecret }}
            - {name: alerts, mountPath: /etc/barcast/alerts, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        {{- if $console }}
        - {name: console, secret: {secretName: {{ include "barcast.consoleSecret" $ }}, items: [{key: token, path: token}]}}
        {{- with $.Values.console.alertSecret }}
        - {name: alerts, secret: {secretName: {{ . }}, items: [{key: webhook, path: webhook}]}}
        {{- end }}
        {{- end }}
        {{- if $token }}
        - {name: oanda, secret: {secretName: {{ $.Values.oanda.secret }}, items: [{key: token, path: token}]}}
        {{- end }}
        - {name: scratch, emptyDir: {}}
        - {name: settings, configMap: {name: {{ $name }}}}
        {{- if $servers.nats.secret }}
        # A pod gets only its own service's secret.
        - {name: nats, secret: {secretName: {{ $servers.nats.secret }}, items: [{key: {{ $service }}, path: secret}]}}
        {{- end }}
        {{- if $servers.nats.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ $servers.nats.tlsSecret }}
            items:
              - {key: ca.crt, path: ca.crt}
              {{- if $servers.nats.clientCertificate }}
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              {{- end }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $service }}
  labels: {{- include "barcast.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
