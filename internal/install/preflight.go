package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/internal/compat"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// preflight looks for what would go wrong if the reconcilers took over a cluster.
type preflight struct {
	Options

	ctx     context.Context //nolint:containedctx // it lives for one call
	client  kube.Client
	reasons []string
	err     error
}

func (p *preflight) list(kind kube.Kind) []validation.Object {
	objects, err := p.client.List(p.ctx, kind, "", "")
	if err != nil && !kube.Gone(err) && p.err == nil {
		p.err = fmt.Errorf("listing every %s: %w", kind.Name, err)
	}
	return objects
}

func (p *preflight) refuse(format string, args ...any) {
	p.reasons = append(p.reasons, "  - "+fmt.Sprintf(format, args...))
}

// checkTakeover lists the fields in use that will stop their objects, and fails,
// with each remedy, if Flux is not out of the way.
func checkTakeover(ctx context.Context, client kube.Client, o Options, ours []validation.Object, out io.Writer) error {
	p := &preflight{Options: o, ctx: ctx, client: client}
	for _, kind := range validation.FluxKinds() {
		for _, object := range p.list(kind) {
			p.warnOfDecryption(object, out)
			for _, use := range compat.Uses(object) {
				_, _ = fmt.Fprintf(out, "warning: %s will stop syncing: %s\n", object.Ref(), use)
			}
		}
	}
	p.checkRevival(p.checkControllers())
	for _, crd := range ours {
		if crd.Kind() == kube.CRD && strings.HasSuffix(crd.Name(), ".fluxcd.io") {
			p.checkCRD(crd)
		}
	}
	if p.err == nil && len(p.reasons) > 0 {
		return errors.New("nothing was installed, because full mode would collide with Flux (docs/migrating.md has the steps):\n" + strings.Join(p.reasons, "\n"))
	}
	return p.err
}

// lockdownFlags guard tenants from each other, so must not be lost on the way.
var lockdownFlags = []string{"--default-service-account", "--no-cross-namespace-refs", "--no-remote-bases"}

// checkControllers gives Flux's Deployments by ID.
func (p *preflight) checkControllers() map[kube.ID]validation.Object {
	controllers, missing := map[kube.ID]validation.Object{}, map[string]bool{}
	for _, d := range slices.DeleteFunc(p.list(compat.Deployment), func(d validation.Object) bool { return !compat.IsReplacedController(d) }) {
		controllers[d.Ref()] = d
		if compat.WantsPods(d) {
			p.refuse("%s is running. Stop it: kubectl -n %s scale deployment %s --replicas=0", d.Ref(), d.Namespace(), d.Name())
		} else if pods, _ := d.Map("status")["replicas"].(int64); pods > 0 {
			p.refuse("%s still has pods. Wait until they have ended", d.Ref())
		}
		for _, container := range d.Maps("spec.template.spec.containers") {
			args, _ := container["args"].([]any)
			for _, arg := range args {
				name, value, _ := strings.Cut(fmt.Sprint(arg), "=")
				if slices.Contains(lockdownFlags, name) && value != "false" && !p.hasArg(name) && p.WebhookURL == "" && !missing[name] {
					missing[name] = true
					p.refuse("%s runs with %s, and tenants would gain rights without it. Add --arg=%[2]s", d.Ref(), arg)
				}
			}
		}
	}
	// This finds controllers that run outside the cluster, or have not quite stopped.
	for _, lease := range p.list(kube.Kind{Group: "coordination.k8s.io", Name: "Lease"}) {
		renewed, _ := time.Parse(time.RFC3339Nano, lease.String("spec.renewTime"))
		seconds, _ := lease.Map("spec")["leaseDurationSeconds"].(int64)
		if compat.Replaced(lease.Name()) && lease.String("spec.holderIdentity") != "" && time.Since(renewed) < time.Duration(seconds)*time.Second {
			p.refuse("%s is held, so a Flux controller is still at work. Stop it, or wait %d seconds", lease.Ref(), seconds)
		}
	}
	return controllers
}

// checkRevival finds what would start Flux's controllers again.
func (p *preflight) checkRevival(controllers map[kube.ID]validation.Object) {
	for _, kind := range []kube.Kind{validation.Kustomization, validation.HelmRelease} {
		for _, owner := range p.list(kind) {
			revives := slices.ContainsFunc(kube.Inventory(owner), func(ref kube.Ref) bool {
				live := controllers[ref.ID]
				return ref.Kind == compat.Deployment && compat.Replaced(ref.Name) && !scaledDownInGit(live) && (live != nil || ref.Namespace == "flux-system")
			})
			if revives && !owner.Bool("spec.suspend") && !owner.Has("spec.kubeConfig") {
				p.refuse("%s would start Flux's controllers again. Suspend it until they are out of Git: flux suspend %s %s -n %s",
					owner.Ref(), strings.ToLower(kind.Name), owner.Name(), owner.Namespace())
			}
		}
	}
	for _, instance := range p.list(kube.Kind{Group: "fluxcd.controlplane.io", Name: "FluxInstance"}) {
		if instance.Annotation("fluxcd.controlplane.io/reconcile") != "disabled" {
			p.refuse("%s would start Flux's controllers again. Annotate it fluxcd.controlplane.io/reconcile=disabled", instance.Ref())
		}
	}
}

func scaledDownInGit(d validation.Object) bool {
	return d != nil && !compat.WantsPods(d) && slices.ContainsFunc(d.Maps("metadata.managedFields"), func(entry validation.Object) bool {
		return entry.String("manager") == "kustomize-controller" && entry.Has("fieldsV1.f:spec.f:replicas")
	})
}

// checkCRD refuses to replace a CRD with one that would lose versions or fields.
func (p *preflight) checkCRD(ours validation.Object) {
	live, err := p.client.Get(p.ctx, kube.RefOf(ours))
	if err != nil {
		if !kube.Gone(err) {
			p.err = fmt.Errorf("reading %s: %w", ours.Ref(), err)
		}
		return
	}
	const useNewer = "Use a newer Penstock, or --mode gate"
	known := ours.Maps("spec.versions")[0]
	stored, _ := live.Map("status")["storedVersions"].([]any)
	for _, version := range stored {
		if isBeta(fmt.Sprint(version)) {
			p.refuse("%s still stores %s. Upgrade Flux to 2.7 or later, and run: flux migrate", live.Ref(), version)
		}
	}
	for _, version := range live.Maps("spec.versions") {
		const schema = "schema.openAPIV3Schema"
		if name := version.String("name"); name != known.String("name") && !isBeta(name) {
			p.refuse("%s has the version %s, which is newer than Penstock's. %s", live.Ref(), name, useNewer)
		} else if name == known.String("name") {
			if extra := extraFields(version.Map(schema+".properties.spec"), known.Map(schema+".properties.spec"), "spec"); len(extra) > 0 {
				p.refuse("%s is newer than Penstock's: it has %s. %s", live.Ref(), strings.Join(extra, ", "), useNewer)
			}
		}
	}
}

func isBeta(version string) bool {
	return strings.Contains(version, "beta") || strings.Contains(version, "alpha")
}

func extraFields(theirs, ours validation.Object, path string) (extra []string) {
	if theirs.Has("items") {
		return extraFields(theirs.Map("items"), ours.Map("items"), path+"[]")
	}
	for name := range theirs.Map("properties") {
		if below := ours.Map("properties").Map(name); below == nil {
			extra = append(extra, path+"."+name)
		} else {
			extra = append(extra, extraFields(theirs.Map("properties").Map(name), below, path+"."+name)...)
		}
	}
	slices.Sort(extra)
	return extra
}
