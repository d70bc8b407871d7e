package webhooks

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var latency = prometheus.NewHistogramVec(prometheus.HistogramOpts{
	Name: "penstock_admission_duration_seconds", Help: "Time spent judging an admission request.",
	Buckets: []float64{.0005, .001, .002, .003, .005, .0075, .01, .015, .025, .05, .1, .5, 2, 8},
}, []string{"kind", "allowed"})

var (
	denials = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "penstock_admission_denials_total", Help: "Admission requests that a rule denied, dry runs included.",
	}, []string{"rule", "kind"})
	warnings = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "penstock_admission_warnings_total", Help: "Admission requests that a rule warned of, dry runs included.",
	}, []string{"rule", "kind"})
)

func init() { metrics.Registry.MustRegister(latency, denials, warnings) }

func observe(kind string, allowed bool, took time.Duration) {
	latency.WithLabelValues(kind, strconv.FormatBool(allowed)).Observe(took.Seconds())
}
