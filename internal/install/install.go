package install

import (
	"context"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/penstock-dev/penstock/internal/health"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/mode"
	"github.com/penstock-dev/penstock/validation"
)

// Install applies the manifests, and waits for the CRDs and any workload to be ready.
func Install(ctx context.Context, client kube.Client, o Options, out io.Writer) error {
	objects, err := Manifests(o)
	if err != nil {
		return err
	}
	if o.Mode == mode.Full {
		if err := checkTakeover(ctx, client, o, objects, out); err != nil {
			return err
		}
	}
	for _, object := range objects {
		manifest, err := kube.NewManifest(object)
		if err != nil {
			return err
		}
		if _, err := client.Apply(ctx, manifest, kube.Write{Manager: "penstock-install"}); err != nil {
			return fmt.Errorf("applying %s: %w", manifest.Ref, err)
		}
		_, _ = fmt.Fprintf(out, "%s applied\n", manifest.Ref)
	}
	for _, object := range objects {
		if object.Kind() == kube.CRD || object.Kind().Name == "Deployment" {
			if err := awaitHealthy(ctx, client, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func awaitHealthy(ctx context.Context, client kube.Client, object validation.Object) error {
	var last health.Verdict
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if live, err := client.Get(ctx, kube.RefOf(object)); err == nil {
			last = health.Rules{}.Assess(ctx, live)
		}
		return last.State == health.Current, nil
	})
	if err != nil {
		return fmt.Errorf("%s is installed but not ready (%s); check its pods and --image, or raise --timeout: %w", object.Ref(), last.Message, err)
	}
	return nil
}
