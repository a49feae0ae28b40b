version: "2"

run:
  allow-parallel-runners: true
  build-tags: [clients, corpus, integrations, node, soak, upgrade]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - lll
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  settings:
    exhaustive:
      # A switch with no default names every state, so that a new state cannot pass unseen.
      default-signifies-exhaustive: true
      ignore-enum-types: '^(reflect|go/|k8s\.io/|go\.yaml\.in/)'
    gocritic:
      disable-all: true
      enabled-checks: [initClause]
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    # Close, Flush, Remove and printing need no error check.
    presets: [std-error-handling]
    rules:
      # A generator's marker cannot be broken.
      - linters: [lll]
        source: '^\s*// \+kubebuilder'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
