version: "2"
run:
  timeout: 15m
linters:
  # staticcheck is left out: it analyses every dependency too, which takes longer than
  # all the tests on two cores. go vet runs by itself.
  default: none
  enable: [bodyclose, errcheck, errorlint, ineffassign, misspell, nilerr, unconvert, unused]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
