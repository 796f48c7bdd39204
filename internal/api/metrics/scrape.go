package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

const prefix = "replicator_"

// family is a metric whose values are read at each scrape.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(prefix+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(prefix+name, help, labels, nil), prometheus.CounterValue}
}

// scrape collects the values of one moment.
type scrape struct{ values map[series]float64 }

type series struct {
	family
	// labels has each value followed by a byte that UTF-8 lacks.
	labels string
}

const labelEnd = "\xff"

// add sums what has the same labels, as two sources on the partitions of one topic do.
func (s *scrape) add(f family, value float64, labels ...string) {
	key := series{family: f}
	for _, label := range labels {
		key.labels += strings.ToValidUTF8(label, "\uFFFD") + labelEnd
	}
	if s.values == nil {
		s.values = map[series]float64{}
	}
	s.values[key] += value
}

// addState gives every state a series, so that none goes stale when another begins.
func (s *scrape) addState(f family, state string, states []string, labels ...string) {
	for _, each := range states {
		s.add(f, oneIf(each == state), append(labels, each)...)
	}
}

// Describe implements prometheus.Collector.
func (*scrape) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *scrape) Collect(out chan<- prometheus.Metric) {
	for key, value := range s.values {
		labels := strings.Split(key.labels, labelEnd)
		m, err := prometheus.NewConstMetric(key.desc, key.kind, value, labels[:len(labels)-1]...)
		if err != nil {
			m = prometheus.NewInvalidMetric(key.desc, err)
		}
		out <- m
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
