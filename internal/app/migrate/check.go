package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/penstock-dev/penstock/internal/app/install"
	"github.com/penstock-dev/penstock/internal/app/server"
	"github.com/penstock-dev/penstock/internal/app/status"
	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/fetch/identity"
	"github.com/penstock-dev/penstock/internal/fetch/network"
	"github.com/penstock-dev/penstock/internal/flux/compat"
	"github.com/penstock-dev/penstock/internal/judge"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/lib/worker"
	"github.com/penstock-dev/penstock/validation"
)

// Options are the flags of `penstock migrate`.
type Options struct {
	install.Options

	// Accept goes on in spite of what would change.
	Accept bool
	// AsRun gives the options that the replicas of an install would have.
	AsRun func(install.Options) (server.Options, error)
}

// withSettings gives the options with what is carried over from Flux.
func (o Options) withSettings(settings []Setting) install.Options {
	complete := o.Options
	complete.Args = slices.Concat(carried(settings, o.Args), o.Args)
	return complete
}

// Check runs every source, Kustomization and HelmRelease through Penstock's own reconcilers, over a client that cannot write.
func Check(ctx context.Context, client kube.Client, o Options) (*Report, error) {
	flux, err := findFlux(ctx, client, o.Components)
	if err != nil {
		return nil, err
	}
	if len(flux.crds) == 0 {
		return nil, status.ErrNoFlux
	}
	report := newReport()
	report.Settings = append(report.Settings, settingsOf(flux)...)
	complete := o.withSettings(report.Settings)
	running, err := o.AsRun(complete)
	if err != nil {
		return nil, err
	}
	if err := report.noteInstallation(ctx, client, flux, complete); err != nil {
		return nil, err
	}

	scratch, err := os.MkdirTemp("", "penstock-migrate-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if len(flux.replaced) > 0 { // that is where Flux keeps the Secret
		running.SOPS.AgeSecretNamespace = flux.replaced[0].Namespace()
	}
	env, err := stage(ctx, client, running, scratch)
	if err != nil {
		return nil, err
	}
	defer env.Workers.Close()
	newRehearsal(env, running, flux, report).run(ctx)
	return report, ctx.Err()
}

func (r *Report) noteInstallation(ctx context.Context, client kube.Client, flux installation, o install.Options) error {
	var remarks bytes.Buffer
	obstacles, err := install.Obstacles(ctx, client, o, &remarks)
	if err != nil {
		return err
	}
	r.Obstacles = append(r.Obstacles, obstacles...)
	for line := range strings.Lines(remarks.String()) {
		r.Notes = append(r.Notes, strings.TrimSpace(line))
	}
	if len(flux.replaced) == 0 {
		r.Notes = append(r.Notes, "No Deployment of Flux's controllers was found, so their flags are not known; give any that matter with --arg")
	}
	for _, d := range flux.replaced {
		r.Notes = append(r.Notes, fmt.Sprintf("the takeover scales %s to zero", d.Ref()))
		account, _ := client.Get(ctx, kube.NewAddress("v1", "ServiceAccount", d.Namespace(), d.String("spec.template.spec.serviceAccountName"))) // it may name none
		for _, key := range []string{"eks.amazonaws.com/role-arn", "azure.workload.identity/client-id", "iam.gke.io/gcp-service-account"} {
			if account.Annotation(key) != "" {
				r.Settings = append(r.Settings, Setting{Controller: d.Name(), Flux: "the cloud identity in " + key, Effect: "give it to Penstock's account, as docs/identity.md says"})
			}
		}
	}
	for _, instance := range flux.instances {
		r.Notes = append(r.Notes, fmt.Sprintf("the takeover annotates %s %s: disabled; flux-operator goes on with its ResourceSets", instance.Ref(), compat.OperatorReconcile))
	}
	return nil
}

// stage gives what the reconcilers run in, for a rehearsal.
func stage(ctx context.Context, client kube.Client, running server.Options, scratch string) (*engine.Env, error) {
	config := client.Config()
	config.Wrap(kube.ReadOnly)
	bus := &kube.Bus{}
	cluster, err := kube.Connect(ctx, config, bus)
	if err != nil {
		return nil, err
	}
	mirrors, err := kube.NewStillMirrors(ctx, cluster)
	if err != nil {
		return nil, err
	}
	store, err := artifact.NewStore(scratch, "http://rehearsal.invalid", running.Artifacts)
	if err != nil {
		return nil, err
	}
	rules := judge.New(cluster, mirrors)
	rules.Server = validation.Server{HasDefaultAccount: running.DefaultServiceAccount != "", Reconciles: running.Components.String()}
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return rules.Synced(), nil })
	if err != nil {
		return nil, errors.New("the Namespaces and the GatePolicy could not be listed; run it as an administrator of the cluster")
	}
	// The cloud credentials of the user who runs this are not the controller's, so none are lent.
	identities, err := identity.NewBroker(config, identity.Options{})
	if err != nil {
		return nil, err
	}
	running.IsRehearsal, running.SOPS.ControllerCredentials = true, false
	running.Workers.Retries = worker.CommandRetries
	return &engine.Env{
		Options: running.Options, Cluster: cluster, Remotes: kube.NewRemotes(cluster, running.InsecureKubeconfig), Bus: bus, Mirrors: mirrors,
		Judge: rules, Store: store, Workers: worker.NewPool(running.Workers), Hosts: network.NewHosts(running.PerHost), Events: engine.NoEvents(),
		Identities: identities,
	}, nil
}
