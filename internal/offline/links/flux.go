package links

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/internal/lib/manifest"
	"github.com/penstock-dev/penstock/internal/offline/checkout"
	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// LacksFluxObject reports whether a source, Kustomization or other Flux object that is not rendered is sure not to exist.
func (g *Graph) LacksFluxObject(ref validation.Ref) bool {
	if !g.cluster.Whole || g.MayBeHidden(ref) {
		return false
	}
	mayDefine := func(u *clusters.Unit) bool { return g.mayDefineFluxObject(u, ref) }
	if g.stoppedResolving(ref) { // it may have moved, but only to a part that the change brings or alters
		return !slices.ContainsFunc(g.unseen, func(u *clusters.Unit) bool {
			return mayDefine(u) && u.Owner != nil && g.isNewOrChanged(u.Owner) && !g.refersTo(u.Owner, ref)
		})
	}
	return g.isNewlyUsed(ref) || !slices.ContainsFunc(g.unseen, mayDefine)
}

// MayBeHidden reports whether there is a sign of an object that is not rendered: a failed build, or a template, may hold it.
func (g *Graph) MayBeHidden(ref validation.Ref) bool {
	return g.isTemplated(ref) || (g.brokenPartMayHold(ref) && !g.isDroppedFromSoundPart(ref))
}

// isDroppedFromSoundPart reports whether the change takes an object out of a Kustomization that still builds.
// A failure elsewhere does not explain that.
func (g *Graph) isDroppedFromSoundPart(ref validation.Ref) bool {
	if g.base == nil || g.base.byRef[ref] == nil || g.base.byRef[ref].Unit.Owner == nil {
		return false
	}
	former := g.base.byRef[ref].Unit.Owner.Ref()
	stillBuilds := func(u *clusters.Unit) bool { return u.Owner != nil && u.Owner.Ref() == former && u.Rendered }
	return slices.ContainsFunc(g.cluster.Units, stillBuilds)
}

func (g *Graph) refersTo(o *clusters.Rendered, ref validation.Ref) bool {
	return slices.ContainsFunc(g.uses[o], func(u use) bool { return u.to == ref })
}

// brokenPartMayHold reports whether a build has failed, and a file that it may lead to holds the name.
func (g *Graph) brokenPartMayHold(ref validation.Ref) bool {
	isBroken := slices.ContainsFunc(g.unseenParts, func(u *clusters.Unit) bool { return u.Fault != nil })
	// A component or a generator may give an object a name that no file has whole, but hardly a Kustomization or a GitRepository.
	text, _, _ := strings.Cut(ref.Name, "-")
	if ref.Kind == validation.Kustomization || ref.Kind == validation.GitRepository {
		text = ref.Name
	}
	return isBroken && g.mentioned.Get(text, func() bool { return g.cluster.FailedPartMentions(text) })
}

// isTemplated reports whether an object that is in sight makes others, under names that cannot be told here, and may make this one.
func (g *Graph) isTemplated(ref validation.Ref) bool {
	standsForIt := func(o *clusters.Rendered) bool {
		switch kind := o.Kind(); {
		case kind == ref.Kind:
			return fits(o.Name(), ref.Name) && (kind == validation.Namespace || fits(o.Namespace(), ref.Namespace))
		case kind == validation.ArtifactGenerator:
			return ref.Kind == validation.ExternalArtifact && o.Namespace() == ref.Namespace && g.cluster.Generators[o.Ref()].IsOpen
		case kind.Name == "ResourceSet":
			return setMayMake(o.Object, ref)
		}
		return false
	}
	passesItOn := func(o *clusters.Rendered) bool {
		return o.Kind() != ref.Kind && chartMayMakeFluxObject(g.WithValues(o), ref)
	}
	return g.templated.Get(ref, func() bool {
		return g.byRef[ref] != nil || slices.ContainsFunc(g.templates, standsForIt) || slices.ContainsFunc(g.unseenCharts, passesItOn)
	})
}

// variablePart matches a variable of Flux's or of the Flux Operator's.
var variablePart = regexp.MustCompile(`\$\{[^}]*\}|<<.*?>>`)

// fits reports whether a name with variables in it may become another.
func fits(written, name string) bool {
	if !strings.ContainsAny(written, "$<") {
		return written == name
	}
	literals := variablePart.Split(written, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	matches, _ := regexp.MatchString("^"+strings.Join(literals, ".*")+"$", name) // every part is quoted
	return matches
}

func setMayMake(set validation.Object, ref validation.Ref) bool {
	if strings.Contains(fmt.Sprint(set.String("spec.resourcesTemplate"), set.Maps("spec.steps")), ref.Kind.Name) {
		return true
	}
	return slices.ContainsFunc(set.Maps("spec.resources"), func(o validation.Object) bool {
		inNamespace := o.Namespace() == "" || ref.Namespace == "" || fits(o.Namespace(), ref.Namespace)
		return fits(o.Kind().Name, ref.Kind.Name) && fits(o.Name(), ref.Name) && inNamespace
	})
}

// chartMayMakeFluxObject knows the charts that set Flux up, and those that pass on manifests from their values.
func chartMayMakeFluxObject(release validation.Object, ref validation.Ref) (may bool) {
	if !isFluxKind(ref.Kind) {
		return false
	}
	if strings.Contains(release.String("spec.chart.spec.chart")+release.String("spec.chartRef.name"), "flux2-sync") {
		return true
	}
	manifest.Strings(release.Map("spec")["values"], "", func(field, text string) {
		isPatch := strings.HasSuffix(field, ".patch") // it changes an object, and makes none
		may = may || (!isPatch && strings.Contains(text, ref.Kind.Group+"/"))
	})
	return may
}

func isFluxKind(kind validation.Kind) bool { return strings.HasSuffix(kind.Group, ".fluxcd.io") }

// mayDefineFluxObject judges a render that is out of sight by what its spec says of it.
func (g *Graph) mayDefineFluxObject(u *clusters.Unit, ref validation.Ref) bool {
	if u.FromChart() {
		// The team's own charts may hold anything. A published one installs a program.
		from := u.Owner.String("spec.chart.spec.sourceRef.kind")
		return from == validation.GitRepository.Name && g.isOwn(g.sourceOf(u).String("spec.url"))
	}
	return u.Fault == nil && !g.isVendored(u) && mayWriteIn(u, ref.Namespace)
}

// mayWriteIn goes by targetNamespace. One that is Flux's own may hold Kustomizations that write anywhere.
func mayWriteIn(u *clusters.Unit, namespace string) bool {
	if u.Owner == nil {
		return true
	}
	target := u.Owner.String("spec.targetNamespace")
	return target == "" || target == "flux-system" || namespace == "" || fits(target, namespace)
}

var (
	// definitionsPath matches a directory of CRDs.
	definitionsPath = regexp.MustCompile(`(?i)(^|[/_.-])crds?([/_.-]|$)`)
	// installPath matches where projects keep the manifests that install them.
	installPath = regexp.MustCompile(`(^|/)(config|deploy|deployments?|dist|install|kustomize|manifests?|releases?)(/|$)`)
	// fluxInstallation matches the artifacts that hold Flux's own controllers, or the Flux Operator.
	fluxInstallation = regexp.MustCompile(`^oci://.*/flux(-operator)?-manifests$`)
)

// isVendored reports whether what is missing of a render is a third party's manifests, as opposed to another part of the
// team's own configuration.
func (g *Graph) isVendored(u *clusters.Unit) bool {
	return g.vendored.Get(u, func() bool { return g.looksVendored(u) })
}

func (g *Graph) looksVendored(u *clusters.Unit) bool {
	if len(u.Remotes) > 0 {
		return !slices.ContainsFunc(u.Remotes, func(address string) bool { return g.isOwn(address) && !definitionsPath.MatchString(address) })
	}
	source := g.sourceOf(u)
	if source == nil {
		return false
	}
	dir, address := u.Owner.String("spec.path"), source.String("spec.url")
	if holdsOnlyDefinitions(u) || fluxInstallation.MatchString(address) {
		return true
	}
	isPinned := source.Has("spec.ref.tag") || source.Has("spec.ref.semver") || source.Has("spec.ref.commit")
	isPublicGit := source.Kind() == validation.GitRepository && !source.Has("spec.secretRef") && !g.isOwn(address)
	if source.Kind() == validation.OCIRepository { // a team's own artifacts are pinned too, and pulled with no Secret
		return !source.Has("spec.secretRef") && !g.isOwn(address) && installPath.MatchString(dir)
	}
	return isPublicGit && (isPinned || installPath.MatchString(dir) || source.Has("spec.ignore"))
}

func holdsOnlyDefinitions(u *clusters.Unit) bool {
	return u.Owner != nil && len(u.Objects) == 0 && definitionsPath.MatchString(u.Owner.String("spec.path")+"/"+u.Owner.Name())
}

// sourceOf gives the source of a render, or nil.
func (g *Graph) sourceOf(u *clusters.Unit) validation.Object {
	if u.Owner == nil {
		return nil
	}
	for _, field := range flux.SourceFields() {
		if source := g.byRef[flux.SourceAt(u.Owner.Object, field)]; source != nil {
			return source.Object
		}
	}
	return nil
}

// isOwn reports whether an address is in the same account as this repository, on any host.
func (g *Graph) isOwn(address string) bool {
	account := func(hostAndPath string) string { return append(strings.Split(hostAndPath, "/"), "")[1] }
	other := account(checkout.Address(address))
	return slices.ContainsFunc(g.cluster.Addresses, func(own string) bool { return account(own) == other })
}
