package clusters

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-dev/penstock/internal/fetch/artifact"
	"github.com/penstock-dev/penstock/internal/render/kustomize"
)

// One broken app fails the build that lists all apps, and would hide every other app from a pull request's check until
// somebody mends it. So a failed build can be repeated without the part that it failed on. The unit keeps its fault.

// maxSalvageBuilds bounds the repeats, since each shows only the next failure.
const maxSalvageBuilds = 12

// SalvagedClusters is Clusters, with what can be had of each failed build. Later renders of the repository are salvaged too.
func (r *Repository) SalvagedClusters(ctx context.Context) ([]*Cluster, error) {
	r.salvages = true
	return r.Clusters(ctx)
}

// salvage gives a failed unit's render without its broken parts, or nil if leaving parts out does not help.
func (r *Repository) salvage(ctx context.Context, u *Unit, request kustomize.Request, failed *kustomize.Result) *kustomize.Result {
	files := &without{tree: u.tree, parts: []string{brokenPart(failed)}}
	request.Files = files
	var later []*Fault
	for range maxSalvageBuilds {
		last := len(files.parts) - 1
		part, built := files.parts[last], artifact.Confine(request.Spec.Path)
		if holdsTheWholeBuild := under(part, built); holdsTheWholeBuild {
			return nil
		}
		result, err := kustomize.Renderer{Workers: r.workers}.Render(ctx, request, nil)
		switch {
		case err != nil:
			return nil
		case result.Failure == "":
			u.Omitted, u.laterFaults = files.parts, later
			return result
		case result.Failure == failed.Failure || !localCause.MatchString(result.Failure):
			// The part was too small: the same fault is beside it, or the new one lies in no single file, as when a patch is left with no object.
			files.parts[last] = path.Dir(part)
		default:
			next := &Unit{Owner: u.Owner, tree: u.tree, read: result.Read}
			if next.failed(result, false); next.Fault != nil {
				later = append(later, next.Fault)
			}
			files.parts, failed = append(files.parts, brokenPart(result)), result
		}
	}
	return nil
}

var lacksKustomization = regexp.MustCompile(`unable to find one of .* in directory '/src/([^']+)'`)

// brokenPart gives the file or directory that a build most likely failed on. With no clue, that is the whole source.
func brokenPart(failed *kustomize.Result) string {
	cause := withoutPreamble(failed.Failure)
	if m := missingEntry.FindStringSubmatch(cause); m != nil {
		return strings.TrimPrefix(m[1], "/src/")
	}
	if m := lacksKustomization.FindStringSubmatch(failed.Failure); m != nil {
		return m[1]
	}
	if len(failed.Read) == 0 {
		return anywhere
	}
	last := failed.Read[len(failed.Read)-1]
	if kustomize.IsKustomizationFile(last) {
		return path.Dir(last)
	}
	return last
}

// without is a source in which no directory and no kustomization lists some parts.
type without struct {
	*tree

	parts []string
}

func (w *without) omits(dir, entry string) bool {
	return slices.ContainsFunc(w.parts, func(part string) bool { return under(part, path.Join(dir, entry)) })
}

func (w *without) Dir(name string) ([]artifact.Entry, bool) {
	entries, exists := w.tree.Dir(name)
	return slices.DeleteFunc(slices.Clone(entries), func(entry artifact.Entry) bool { return w.omits(name, entry.Name) }), exists
}

func (w *without) File(name string) ([]byte, bool) {
	if !kustomize.IsKustomizationFile(name) || len(w.documents(name)) == 0 {
		return w.tree.File(name)
	}
	listing := maps.Clone(w.documents(name)[0].Object)
	resources, _ := listing["resources"].([]any)
	kept := slices.DeleteFunc(slices.Clone(resources), func(entry any) bool {
		text, _ := entry.(string)
		return w.omits(path.Dir(name), text)
	})
	if len(kept) == len(resources) {
		return w.tree.File(name)
	}
	listing["resources"] = kept
	content, _ := json.Marshal(listing) //nolint:errchkjson // it came from JSON
	return content, true
}
