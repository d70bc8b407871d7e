package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/penstock-dev/penstock/internal/app/install"
	"github.com/penstock-dev/penstock/internal/engine"
	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/flux/kinds"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/validation"
)

// install applies what was committed. If Penstock already syncs this directory, only the Secret is written: it upgrades itself from the commit.
func (r *run) install(ctx context.Context, c committed) error {
	if err := r.storeSecret(ctx); err != nil {
		return err
	}
	sync, syncErr := r.read(ctx, syncRef)
	gate, gateErr := r.read(ctx, install.GateAddress)
	if err := errors.Join(syncErr, gateErr); err != nil {
		return err
	}
	if managesItself := sync.Has("status.lastAppliedRevision") && gate != nil; managesItself {
		return nil
	}
	r.say("Installing Penstock")
	var product, roots []validation.Object
	for _, o := range c.objects {
		_, isFlux := kinds.Of(o.Kind())
		if o.Ref() == sourceRef.ID || o.Ref() == syncRef.ID {
			roots = append(roots, o)
		} else if !isFlux {
			product = append(product, o)
		}
	}
	settings := install.SettingsOf(product)
	settings.Manager, settings.Reset = flux.KustomizeManager, c.settings.Reset
	if err := install.Apply(ctx, r.client, settings, product, onlyRemarks{r.Out}); err != nil {
		return err
	}
	if settings.WebhookURL != "" {
		r.say("Now start it: %s", settings.RunCommand())
	}
	return r.applyRoots(ctx, roots)
}

// onlyRemarks drops the line that install prints for each object.
type onlyRemarks struct{ out io.Writer }

func (w onlyRemarks) Write(line []byte) (int, error) {
	if strings.HasSuffix(string(line), " applied\n") {
		return len(line), nil
	}
	return w.out.Write(line)
}

// applyRoots writes the root source and Kustomization. It retries until the new webhook answers, and stops if a rule denies one.
func (r *run) applyRoots(ctx context.Context, roots []validation.Object) error {
	for _, o := range roots {
		var last error
		err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			err := r.apply(ctx, o)
			if isDeniedByRule(err) {
				return false, err
			}
			if ctx.Err() == nil {
				last = err
			}
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("%w\nRun the command again to go on", cmp.Or(last, err))
		}
	}
	return nil
}

// isDeniedByRule tells a rule's denial by the ID that the gate gives in brackets. Any other 403, its own included, may pass.
func isDeniedByRule(err error) bool {
	return apierrors.IsForbidden(err) && ruleInBrackets.MatchString(err.Error())
}

var ruleInBrackets = regexp.MustCompile(`\[[a-z-]+\]\n\s*Fix: `)

// awaitSync asks for a fetch, and waits until the root Kustomization has applied it and the replicas are ready.
// It gives up early if that revision is held or has failed.
func (r *run) awaitSync(ctx context.Context, c committed) error {
	request := time.Now().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, meta.ReconcileRequestAnnotation, request)
	if _, err := r.client.Send(ctx, sourceRef, kube.Body{Verb: http.MethodPatch, Patch: types.MergePatchType, Data: patch}, kube.Write{}); err != nil {
		return fmt.Errorf("asking %s to fetch: %w", sourceRef, err)
	}
	r.say("Waiting for the cluster to apply commit %.8s", c.commit)
	state := "no controller has fetched the source"
	err := wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		source, _ := r.read(ctx, sourceRef) // a read that fails is repeated
		sync, _ := r.read(ctx, syncRef)
		if source.String("status.lastHandledReconcileAt") != request {
			return false, nil
		}
		// Somebody may have pushed since, so the source's revision is the one to wait for.
		revision, stuck := source.String("status.artifact.revision"), sync
		if !engine.IsReady(source) {
			stuck = source
		} else if engine.IsReady(sync) && sync.String("status.lastAppliedRevision") == revision {
			return true, nil
		}
		state = fmt.Sprintf("%s: %s", stuck.Ref(), engine.Condition(stuck, meta.ReadyCondition).String("message"))
		isHeld, _ := flux.Held(sync)
		isAtRevision := stuck.Kind() == validation.GitRepository || sync.String("status.lastAttemptedRevision") == revision
		if isAtRevision && (isHeld || engine.IsStalled(stuck)) {
			return false, errStuck
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("the commit is pushed, and not applied yet. %s\nSee penstock why ks/%s, and run the command again to go on", state, rootName)
	}
	if err := install.AwaitReady(ctx, r.client, c.objects, r.Out); err != nil {
		return fmt.Errorf("%w\nAny replica that ran before goes on, and applies the commit that mends this", err)
	}
	_, err = fmt.Fprintf(r.Out, "Penstock now applies %s, itself included. Commit manifests there, and follow them with penstock status.\n", r.Path)
	return err
}

var errStuck = errors.New("waiting will not help")
