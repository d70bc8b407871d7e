.PHONY: build test race generate

build:
	go build -o bin/penstock ./cmd/penstock

# One package at a time: several of them start a control plane.
test:
	go test -p 1 -timeout 40m ./...

race:
	go test -race -p 1 -timeout 60m ./...

generate:
	go generate ./...
