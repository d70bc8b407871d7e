package inspect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/penstock-dev/penstock/internal/judge"
	"github.com/penstock-dev/penstock/internal/kube"
	"github.com/penstock-dev/penstock/internal/report"
	"github.com/penstock-dev/penstock/validation"
)

// Link is one object on the way to a root cause.
type Link struct {
	// Role is what the object is to the one before it.
	Role    string
	ID      kube.ID
	State   State
	Message string
	// Timing is how long its last apply took, by phase where that is recorded.
	Timing string
	// Next is what to do, if this is the root cause.
	Next string
}

// walker follows references from one object.
type walker struct {
	ctx    context.Context //nolint:containedctx // it lives for one call
	client kube.Client
	path   []kube.ID
	err    error
}

// Why gives the chain from an object to the root of its trouble, or the object alone if it has none.
func Why(ctx context.Context, client kube.Client, id kube.ID) ([]Link, error) {
	w := &walker{ctx: ctx, client: client}
	chain := w.visit("", id)
	return chain, w.err
}

func (w *walker) get(ref kube.Ref) validation.Object {
	o, err := w.client.Get(w.ctx, ref)
	if err != nil && !kube.Gone(err) && w.err == nil {
		w.err = fmt.Errorf("reading %s: %w", ref, err)
	}
	return o
}

func sound(chain []Link) bool { return len(chain) == 0 || len(chain) == 1 && chain[0].State == Ready }

func (w *walker) visit(role string, id kube.ID) []Link {
	if slices.Contains(w.path, id) {
		return []Link{{Role: role, ID: id, State: Blocked, Message: "it waits for itself, through the objects above", Next: "remove one dependsOn entry of this cycle"}}
	}
	w.path = append(w.path, id)
	defer func() { w.path = w.path[:len(w.path)-1] }()
	o := w.get(kube.Ref{ID: id})
	if o == nil {
		return []Link{{Role: role, ID: id, State: Missing, Message: "it does not exist", Next: "create it, or correct the name that refers to it"}}
	}
	row := RowOf(o)
	link := Link{Role: role, ID: id, State: row.State, Message: row.Message, Timing: timing(o)}
	if row.State != Suspended {
		if cause := w.cause(o, row); !sound(cause) {
			return append([]Link{link}, cause...)
		}
	}
	link.Next = w.nextStep(o, row)
	return []Link{link}
}

// cause looks upstream first. A Ready object may be stuck too, at the last revision of a failing source.
func (w *walker) cause(o validation.Object, row Row) []Link {
	if source, ok := w.sourceOf(o); ok {
		if chain := w.visit("its source", source); !sound(chain) {
			return chain
		}
	}
	if row.State == Ready {
		return nil
	}
	for _, dependency := range o.Maps("spec.dependsOn") {
		id := kube.ID{Kind: o.Kind(), Namespace: cmp.Or(dependency.String("namespace"), o.Namespace()), Name: dependency.String("name")}
		if chain := w.visit("its dependency", id); !sound(chain) && (row.State == Blocked || row.State == Pending) {
			return chain
		}
	}
	if waits(o, row) && !o.Has("spec.kubeConfig") {
		return w.unhealthy(o)
	}
	return nil
}

// waits tells an object that is held up by its workloads from one that failed by itself.
func waits(o validation.Object, row Row) bool {
	if o.Kind() == validation.HelmRelease {
		return row.State == Progressing || regexp.MustCompile(`time(d )?out|deadline|not ready|stalled`).MatchString(row.Message)
	}
	return row.State == Progressing || row.Reason == "HealthCheckFailed"
}

func (w *walker) sourceOf(o validation.Object) (kube.ID, bool) {
	if namespace, name, ok := strings.Cut(o.String("status.helmChart"), "/"); ok {
		return kube.ID{Kind: validation.HelmChart, Namespace: namespace, Name: name}, true
	}
	for _, field := range []string{"spec.sourceRef", "spec.chartRef", "spec.chart.spec.sourceRef"} {
		if ref := o.Map(field); ref != nil && o.Kind() != validation.ExternalArtifact {
			kind := kube.Kind{Group: validation.SourceGroup, Name: ref.String("kind")}
			return kube.ID{Kind: kind, Namespace: cmp.Or(ref.String("namespace"), o.Namespace()), Name: ref.String("name")}, true
		}
	}
	return kube.ID{}, false
}

func timing(o validation.Object) string {
	history := o.Maps("status.history")
	if len(history) == 0 || !history[0].Has("lastReconciledDuration") {
		return ""
	}
	took, _ := time.ParseDuration(history[0].String("lastReconciledDuration"))
	text := "its last apply took " + took.Round(time.Millisecond).String()
	if phases := history[0].String("metadata.phases"); phases != "" {
		text += ": " + phases
	}
	return text
}

var stepsByReason = map[string]string{
	"AuthenticationFailed": "correct the credentials in its Secret",
	"BuildFailed":          "reproduce it in the repository with penstock check, and commit a fix",
	"ArtifactFailed":       "correct spec.path or spec.sourceRef",
	"ReconciliationFailed": "mend each object that the message names, and commit",
	"PruneHeld":            "restore the manifests, or confirm with the annotation that the message gives",
	"GitOperationFailed":   "check spec.url and spec.ref, and that the host can be reached from the cluster",
	"InstallFailed":        "correct the values or the chart; it is retried when either changes",
	"UpgradeFailed":        "correct the values or the chart; it is retried when either changes",
}

func (w *walker) nextStep(o validation.Object, row Row) string {
	switch row.State {
	case Ready:
		return ""
	case Suspended:
		return fmt.Sprintf(`resume it: kubectl -n %s patch %s %s --type=merge -p '{"spec":{"suspend":false}}'`, o.Namespace(), strings.ToLower(row.Kind), o.Name())
	default:
	}
	// The rules often know the true cause where Flux's message misleads.
	rules := &judge.Judge{}
	faults := rules.Evaluate(validation.Request{Object: o, View: rules.View(w.ctx, w.client), Defaulted: true}).With(validation.Error)
	switch {
	case len(faults) > 0:
		return faults.String()
	case row.State == Pending:
		return "check that a controller is running and leads, and that its --watch-label-selector covers this object"
	case row.State == Progressing:
		return "wait, or follow it with penstock status --watch"
	}
	return cmp.Or(stepsByReason[row.Reason], fmt.Sprintf("act on the message; for more, run: kubectl -n %s events --for %s/%s", o.Namespace(), row.Kind, o.Name()))
}

// WriteChain prints a chain, its root cause and the next step.
func WriteChain(out io.Writer, chain []Link) error {
	var text strings.Builder
	indented := func(indent, lines string) {
		for line := range strings.Lines(lines) {
			text.WriteString(indent + report.Printable(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	for depth, link := range chain {
		indent, heading := strings.Repeat("   ", depth), fmt.Sprintf("%s: %s", link.ID, link.State)
		if depth > 0 {
			heading = "└─ " + link.Role + " " + heading
		}
		indented(indent[min(3, len(indent)):], heading)
		indented(indent+"  ", link.Message)
		indented(indent+"  ", link.Timing)
	}
	if root := chain[len(chain)-1]; !sound(chain) {
		indented("", fmt.Sprintf("\nRoot cause: %s\nNext step: %s", root.ID, root.Next))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// Find resolves KIND/NAME or KIND/NAMESPACE/NAME. With no namespace, the name must be unique in the cluster.
func Find(ctx context.Context, client kube.Client, target, namespace string) (kube.ID, error) {
	parts := strings.Split(target, "/")
	short := map[string]string{"ks": "kustomization", "hr": "helmrelease", "gitrepo": "gitrepository", "ocirepo": "ocirepository", "helmrepo": "helmrepository", "hc": "helmchart"}
	kindName := strings.ToLower(cmp.Or(short[parts[0]], parts[0]))
	at := slices.IndexFunc(validation.FluxKinds(), func(kind kube.Kind) bool {
		name := strings.ToLower(kind.Name)
		return kindName == name || kindName == name+"s" || kindName == strings.TrimSuffix(name, "y")+"ies"
	})
	if at < 0 || len(parts) < 2 || len(parts) > 3 {
		return kube.ID{}, fmt.Errorf("%q does not name a Flux object; write KIND/NAME, as in kustomization/apps or hr/podinfo", target)
	}
	if len(parts) == 3 {
		namespace = parts[1]
	}
	kind, name := validation.FluxKinds()[at], parts[len(parts)-1]
	objects, err := client.List(ctx, kind, namespace, "")
	if err != nil {
		return kube.ID{}, fmt.Errorf("listing every %s: %w", kind.Name, err)
	}
	switch objects = slices.DeleteFunc(objects, func(o validation.Object) bool { return o.Name() != name }); len(objects) {
	case 0:
		return kube.ID{}, fmt.Errorf("there is no %s named %q; penstock status lists them", kind.Name, name)
	case 1:
		return objects[0].Ref(), nil
	}
	return kube.ID{}, fmt.Errorf("%s and %s have that name; choose with --namespace", objects[0].Ref(), objects[1].Ref())
}
