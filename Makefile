.PHONY: build unit test race generate dist

# These are version.BuildTags. With them, the tests and the binary that they run share compiled packages, and link faster.
TAGS = -tags=kustomize_disable_go_plugin_support,disable_grpc_modules

build:
	go build $(TAGS) -ldflags="-s -w" -o bin/penstock ./cmd/penstock

# The tests beside the code, less the few that need a control plane or another program.
unit:
	go test $(TAGS) -short -vet=off $$(go list ./... | grep -v '/penstock/test/')

# One package at a time, since several start a control plane. Uncached, since
# go test cannot see that they depend on the binary that they build.
test:
	go test $(TAGS) -count=1 -p 1 -timeout 40m ./...

race:
	go test $(TAGS) -race -count=1 -p 1 -timeout 60m ./...

generate:
	go generate ./...

VERSION ?= $(shell git describe --tags --always --dirty)

# Static binaries and their archives, an OCI image layout, a Helm chart and a krew manifest, in dist/.
# PLATFORMS=linux/amd64 builds fewer. IMAGE is for the chart, and DOWNLOAD_URL for the manifest.
dist:
	go run ./internal/tools/dist -version $(VERSION) $(if $(PLATFORMS),-platforms $(PLATFORMS)) \
		$(if $(IMAGE),-image $(IMAGE)) $(if $(DOWNLOAD_URL),-download-url $(DOWNLOAD_URL))
