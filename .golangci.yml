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
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - wastedassign
  exclusions:
    # Close, Flush, Remove and printing need no error check.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
