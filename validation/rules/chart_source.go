package rules

import (
	"fmt"
	"strings"

	"github.com/penstock-dev/penstock/internal/flux"
	"github.com/penstock-dev/penstock/validation"
)

func init() {
	register(&validation.Rule{
		ID:      "chart-source",
		Summary: "a chart's name or version does not suit its source",
		Explanation: "The chart's name is added to the URL of an OCI HelmRepository, so a URL that already ends in it usually " +
			"names nothing. Some registries do publish `app/app`, so this only warns.\n\n" +
			"A chart from a GitRepository or Bucket is whatever lies at its path: `version` is ignored.",
		Default: validation.Warn,
		Kinds:   chartUsers,
		Check:   checkChartSource,
	})
}

func checkChartSource(s *validation.Subject) {
	spec := chartSpec(s.Object)
	kind, version := s.Object.String(spec+"sourceRef.kind"), s.Object.String(spec+"version")
	if (kind == validation.GitRepository.Name || kind == validation.Bucket.Name) && version != "" && version != "*" {
		s.Fault(spec+"version", "version is ignored for a chart from a "+kind, "remove it, and pin the source instead")
	}
	repository, chart := chartRepository(s), s.Object.String(spec+"chart")
	if flux.IsOCIHelmRepository(repository) && strings.HasSuffix(strings.TrimRight(repository.String("spec.url"), "/"), "/"+chart) && s.Visible(repository.Ref()) {
		s.Fault(spec+"chart", fmt.Sprintf("the URL of %s already ends in the chart's name, so the chart is looked for at .../%s/%s", repository.Ref(), chart, chart),
			"drop the last part of that URL, or use an OCIRepository and spec.chartRef")
	}
}
