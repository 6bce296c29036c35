version: "2"
run:
  timeout: 10m
  build-tags: [long]
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    misspell:
      locale: UK
      mode: restricted
    errcheck:
      # Text for a terminal, or for a writer that keeps its first error until it is flushed.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: unused-parameter
        - name: error-strings
        - name: var-naming
    staticcheck:
      dot-import-whitelist:
        - github.com/mmcloughlin/avo/build
        - github.com/mmcloughlin/avo/operand
        - github.com/barcast/barcast/internal/testkit
    depguard:
      # Imports run one way: cmd -> client -> services -> shared -> kernels. No service imports another.
      rules:
        kernels:
          files: ["${base-path}/kernels/**"]
          deny:
            - pkg: github.com/barcast/barcast/shared
            - pkg: github.com/barcast/barcast/services
            - pkg: github.com/barcast/barcast/client
        shared:
          files: ["${base-path}/shared/**"]
          deny: &above [{pkg: github.com/barcast/barcast/services}, {pkg: github.com/barcast/barcast/client}]
        stream:
          files: ["${base-path}/shared/bus/**", "${base-path}/shared/runner/**", "!$test"]
          deny:
            - pkg: github.com/barcast/barcast/kernels
            - pkg: github.com/barcast/barcast/shared/forecast
            - pkg: github.com/barcast/barcast/shared/checkpoint
            - pkg: github.com/barcast/barcast/shared/policy
            - pkg: github.com/barcast/barcast/shared/broker
            - pkg: github.com/barcast/barcast/shared/trading
        wire:
          list-mode: strict
          files: ["${base-path}/shared/wire/**", "!$test"]
          allow: [$gostd, github.com/apache/arrow, github.com/google/flatbuffers, github.com/barcast/barcast/shared/market]
        services:
          files: ["${base-path}/services/*/**", "!${base-path}/services/ingest/**"]
          deny: *above
        ingest:
          list-mode: lax
          files: ["${base-path}/services/ingest/**"]
          allow: [github.com/barcast/barcast/services/ingest]
          deny: *above
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/barcast/barcast]
