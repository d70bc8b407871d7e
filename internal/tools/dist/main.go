// Command dist builds a release into dist/: a static binary and an archive for each platform, an
// image of the Linux ones, a Helm chart and a krew manifest. It needs no container engine.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/penstock-dev/penstock/internal/lib/version"
)

// release is one run, and what it has written so far.
type release struct {
	version, platforms, roots, out, downloadURL, image string

	sums   strings.Builder
	images []v1.Image
	krew   []krewPlatform
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "dev", "version to stamp")
	flag.StringVar(&r.platforms, "platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64", "what to build for")
	flag.StringVar(&r.roots, "ca-bundle", "/etc/ssl/certs/ca-certificates.crt", "public CAs to put in the image")
	flag.StringVar(&r.out, "out", "dist", "directory to write")
	flag.StringVar(&r.downloadURL, "download-url", "https://downloads.example.com", "where the archives will be, for the krew manifest")
	flag.StringVar(&r.image, "image", "penstock:latest", "the image that the chart names")
	flag.Parse()
	if err := r.run(); err != nil {
		log.Fatal(err)
	}
}

func (r *release) run() error {
	roots, err := os.ReadFile(r.roots)
	if err != nil {
		return fmt.Errorf("%w; set -ca-bundle", err)
	}
	for name := range strings.SplitSeq(r.platforms, ",") {
		if err := r.addPlatform(name, roots); err != nil {
			return fmt.Errorf("building for %s: %w", name, err)
		}
	}
	chart, err := newChart(r.version, r.image, export)
	if err != nil {
		return fmt.Errorf("making the chart: %w", err)
	}
	if err := r.write("penstock-"+semverOf(r.version)+".tgz", chart); err != nil {
		return err
	}
	manifest, err := krewManifest(r.version, r.krew)
	if err != nil {
		return err
	}
	if err := r.write("penstock.yaml", manifest); err != nil {
		return err
	}
	if err := r.write("SHA256SUMS", []byte(r.sums.String())); err != nil {
		return err
	}
	return writeLayout(filepath.Join(r.out, "image"), r.version, r.images)
}

func (r *release) addPlatform(name string, roots []byte) error {
	platform, err := v1.ParsePlatform(name)
	if err != nil {
		return err
	}
	binary, err := r.build(platform)
	if err != nil {
		return err
	}
	r.note(fileName(platform), binary)
	archive, err := tarGzOf(file{programName(platform), 0o755, binary})
	if err != nil {
		return err
	}
	archiveName := strings.TrimSuffix(fileName(platform), ".exe") + ".tar.gz"
	r.krew = append(r.krew, krewPlatformOf(platform, r.downloadURL+"/"+archiveName, archive))
	if platform.OS == "linux" {
		image, err := newImage(binary, roots, platform)
		if err != nil {
			return err
		}
		r.images = append(r.images, image)
	}
	return r.write(archiveName, archive)
}

// note adds a file to the checksums.
func (r *release) note(name string, content []byte) {
	fmt.Fprintf(&r.sums, "%x  %s\n", sha256.Sum256(content), name)
}

func (r *release) write(name string, content []byte) error {
	r.note(name, content)
	return os.WriteFile(filepath.Join(r.out, name), content, 0o600)
}

func programName(platform *v1.Platform) string {
	if platform.OS == "windows" {
		return "penstock.exe"
	}
	return "penstock"
}

func fileName(platform *v1.Platform) string {
	return fmt.Sprintf("penstock-%s-%s%s", platform.OS, platform.Architecture, filepath.Ext(programName(platform)))
}

func (r *release) build(platform *v1.Platform) ([]byte, error) {
	path := filepath.Join(r.out, fileName(platform))
	log.Println("building", path)
	stamp := "-s -w -X github.com/penstock-dev/penstock/internal/lib/version.release=" + r.version
	command := exec.CommandContext(context.Background(), "go", "build", "-trimpath", "-tags", version.BuildTags, "-ldflags", stamp, "-o", path, "./cmd/penstock") //nolint:gosec // our own arguments
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture), os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(path) //nolint:gosec // just built
}

// export runs the program from source, since none of the platforms need be this one. A release for this one has compiled it already.
func export(flags ...string) ([]byte, error) {
	command := exec.CommandContext(context.Background(), "go", append([]string{"run", "-trimpath", "-tags", version.BuildTags, "./cmd/penstock", "install", "--export"}, flags...)...) //nolint:gosec // our own arguments
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return command.Output()
}
