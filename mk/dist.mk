.PHONY: dist test-install

DIST_TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty)

# Builds the release archives into dist/.
dist:
	GO=$(GO) mk/dist.sh $(VERSION) $(DIST_TARGETS)

# Installs study outside the checkout, from an archive and from a clone of HEAD, and uses each.
test-install:
	GO=$(GO) mk/dist.sh $(VERSION) $$($(GO) env GOOS)/$$($(GO) env GOARCH)
	GO=$(GO) mk/test-install.sh dist/study_$(VERSION)_$$($(GO) env GOOS)_$$($(GO) env GOARCH).tar.gz
