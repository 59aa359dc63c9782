GO ?= go

.PHONY: build demo test lint lint-python clean

build:
	$(GO) build -o bin/ ./cmd/study

# Runs the quickstart on a real model, then verifies its bundle.
demo: build
	examples/quickstart/demo.sh bin/study

# The tests that drive the real program share one build of it.
test:
	$(GO) build -o bin/test/all/ ./cmd/study ./internal/mock/mockserver
	STUDY_TEST_BIN=$(CURDIR)/bin/test/all $(GO) test -count=1 -timeout 20m $(TESTFLAGS) ./...

lint:
	@unformatted=$$(gofmt -l $$(git ls-files '*.go')); [ -z "$$unformatted" ] || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	golangci-lint run ./...

# Each file is checked by itself: they are separate programs, and some share a name.
lint-python:
	ruff check --no-cache --line-length 130 $$(git ls-files '*.py')
	for file in $$(git ls-files '*.py'); do mypy --strict --ignore-missing-imports --allow-untyped-decorators --cache-dir=bin/mypy $$file || exit 1; done

clean:
	rm -rf bin dist

-include mk/*.mk
