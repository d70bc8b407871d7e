package main

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/penstock-dev/penstock/test/rig"
)

func TestARegistryServesEachPlatformItsOwnBinary(t *testing.T) {
	platforms, dir := []v1.Platform{{OS: "linux", Architecture: "amd64"}, {OS: "linux", Architecture: "arm64"}}, t.TempDir()
	var images []v1.Image
	for _, platform := range platforms {
		image, err := newImage([]byte("built for "+platform.Architecture), []byte("the public CAs"), &platform)
		rig.Must(t, err)
		images = append(images, image)
	}
	rig.Must(t, writeLayout(dir, "v1", images))

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/penstock:v1")
	rig.Must(t, err)
	if out := rig.RunProgram(t, rig.Tool(t, "crane"), "push", dir, tag.String()); out.Code != 0 { // as contributing.md says
		t.Fatalf("%+v", out)
	}

	for _, platform := range platforms {
		image, err := remote.Image(tag, remote.WithPlatform(platform))
		rig.Must(t, err)
		files, err := io.ReadAll(mutate.Extract(image))
		rig.Must(t, err)
		rig.Must(t, rig.Holds(string(files), "built for "+platform.Architecture, "the public CAs"))
		config, err := image.RawConfigFile()
		rig.Must(t, err)
		rig.Must(t, rig.Holds(string(config), `"Entrypoint":["/penstock"]`, `"User":"65532:65532"`))
	}
}
