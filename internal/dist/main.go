// Command dist builds a release into dist/: a static binary for each platform,
// and an image of the Linux ones. It needs no container engine.
package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

func main() {
	version := flag.String("version", "dev", "version to stamp")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64", "what to build for")
	roots := flag.String("ca-bundle", "/etc/ssl/certs/ca-certificates.crt", "public CAs to put in the image")
	out := flag.String("out", "dist", "directory to write")
	flag.Parse()
	if err := release(*version, strings.Split(*platforms, ","), *roots, *out); err != nil {
		log.Fatal(err)
	}
}

func release(version string, platforms []string, rootsPath, out string) error {
	roots, err := os.ReadFile(rootsPath) //nolint:gosec // the user names it
	if err != nil {
		return fmt.Errorf("%w; set -ca-bundle", err)
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, name := range platforms {
		platform, err := v1.ParsePlatform(name)
		if err != nil {
			return err
		}
		binary, err := build(version, platform, out)
		if err != nil {
			return fmt.Errorf("building for %s: %w", name, err)
		}
		if platform.OS == "linux" {
			image, err := newImage(binary, roots, platform)
			if err != nil {
				return fmt.Errorf("making the image for %s: %w", name, err)
			}
			index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
		}
	}
	dir := filepath.Join(out, "image")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": version}))
}

func build(version string, platform *v1.Platform, out string) ([]byte, error) {
	path := filepath.Join(out, fmt.Sprintf("penstock-%s-%s", platform.OS, platform.Architecture))
	if platform.OS == "windows" {
		path += ".exe"
	}
	log.Println("building", path)
	stamp := "-s -w -X github.com/penstock-dev/penstock/internal/version.release=" + version
	command := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-ldflags", stamp, "-o", path, "./cmd/penstock") //nolint:gosec // our own arguments
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture), os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path) //nolint:gosec // just built
}

// newImage holds the binary, the public CAs and an empty /tmp, and runs as a user that is not root.
func newImage(binary, roots []byte, platform *v1.Platform) (v1.Image, error) {
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	var errs []error
	for _, file := range []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/certs/", 0o755, nil}, {"etc/ssl/certs/ca-certificates.crt", 0o644, roots},
		{"penstock", 0o755, binary}, {"tmp/", 0o1777, nil},
	} {
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: file.name, Mode: file.mode, Size: int64(len(file.content))}))
		_, err := archive.Write(file.content)
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, archive.Close())...); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/penstock"}, User: "65532:65532"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
