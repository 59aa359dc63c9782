GO ?= go

.PHONY: build demo test lint clean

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

clean:
	rm -rf bin dist

-include mk/*.mk
