package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/penstock-dev/penstock/internal/offline/clusters"
	"github.com/penstock-dev/penstock/validation"
)

// strictGate makes kustomize-controller fail on a variable that has no value. It is on by default from v1.9, which is Flux 2.9.
const strictGate = "StrictPostBuildSubstitutions"

var (
	controllerImage = regexp.MustCompile(`/kustomize-controller:(v\d+\.\d+\.\d+)`)
	firstStrict     = semver.MustParse("1.9.0")
	// lenientDistribution matches the versions and ranges of a FluxInstance that stay below 2.9.
	lenientDistribution = regexp.MustCompile(`^v?2\.[0-8]\.`)
)

func installsFlux(o *clusters.Rendered) bool {
	isController := o.Kind().Name == "Deployment" && o.Name() == "kustomize-controller"
	isInstanceChart := o.Kind() == validation.HelmRelease && o.Name() == "flux-instance"
	return isController || isInstanceChart || o.Kind().Name == "FluxInstance" || isFluxArtifact(o)
}

// isFluxArtifact knows the source of Flux's own manifests, whose tag is Flux's version.
func isFluxArtifact(o *clusters.Rendered) bool {
	return o.Kind() == validation.OCIRepository && strings.HasSuffix(o.String("spec.url"), "/flux-manifests")
}

// assumeFluxOf takes a cluster that does not show its Flux to be lenient if another of the repository's is.
func (j *judgement) assumeFluxOf(all []*clusters.Cluster) {
	if !slices.ContainsFunc(j.cluster.Objects(), installsFlux) {
		j.targets[""].isLenient = slices.ContainsFunc(all, func(other *clusters.Cluster) bool { return runsLenientFlux(other.Objects()) })
	}
}

// runsLenientFlux reports whether a cluster installs a Flux that makes an undefined variable empty.
func runsLenientFlux(objects []*clusters.Rendered) bool {
	return slices.ContainsFunc(objects, func(o *clusters.Rendered) bool {
		if !installsFlux(o) {
			return false
		}
		spec := fmt.Sprint(o.Object["spec"])
		if strings.Contains(spec, strictGate) {
			return strings.Contains(spec, strictGate+"=false")
		}
		if isFluxArtifact(o) {
			return lenientDistribution.MatchString(o.String("spec.ref.tag"))
		}
		if image := controllerImage.FindStringSubmatch(spec); image != nil {
			version, err := semver.NewVersion(image[1])
			return err == nil && version.LessThan(firstStrict)
		}
		return lenientDistribution.MatchString(o.String("spec.distribution.version") + o.String("spec.values.instance.distribution.version"))
	})
}
