// Pyroscope's default limits, and its /ingest on its own parser of JFR. This is not the real server.
package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/grafana/jfr-parser/pprof"
)

const (
	mostBytes, burstBytes    = 4 << 20, 2_000_000
	mostSamples              = 16000
	mostSeriesLabels         = 30
	labelsOfTheServer        = 8 // __name__ and the like
	longestKey, longestValue = 1024, 2048
)

var safeKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func checkSeries(labels []label) error {
	seen := map[string]bool{}
	for _, each := range labels {
		keys := []string{each.key}
		if each.key == "link" {
			keys = []string{"trace_id", "span_id"}
		} else if each.key == "service.name" {
			keys = []string{"service_name"}
		}
		for _, key := range keys {
			if seen[key] || !safeKey.MatchString(key) || strings.HasPrefix(key, "__") || len(key) > longestKey {
				return fmt.Errorf("label name %q is invalid, or repeats", key)
			}
			seen[key] = true
		}
		if len(each.value) > longestValue || !utf8.ValidString(each.value) {
			return fmt.Errorf("the value of %q is invalid", each.key)
		}
	}
	if !seen["service_name"] {
		return fmt.Errorf("service_name is missing")
	}
	delete(seen, "trace_id")
	delete(seen, "span_id")
	if len(seen)+labelsOfTheServer > mostSeriesLabels {
		return fmt.Errorf("a series has %d labels", len(seen)+labelsOfTheServer)
	}
	return nil
}

// Also turns CPU samples into time.
func takeAsPyroscope(p *profile) error {
	age := time.Since(time.Unix(0, int64(p.start)))
	if age > time.Hour || age < -10*time.Minute {
		return fmt.Errorf("the profile is outside the time window")
	}
	if len(p.samples) > mostSamples || p.period == 0 || strings.Contains(p.kind, "-") {
		return fmt.Errorf("%s has %d samples and a period of %d", p.kind, len(p.samples), p.period)
	}
	isCpu := p.kind == "samples/count" && p.periodKind == "cpu/nanoseconds"
	for i, s := range p.samples {
		if err := checkSeries(slices.Concat(p.resource, s.labels)); err != nil {
			return err
		}
		if isCpu {
			p.samples[i].value *= p.period
		}
	}
	if isCpu {
		p.kind = "process_cpu/nanoseconds"
	}
	return nil
}

func filePart(request *http.Request, name string) ([]byte, error) {
	file, _, err := request.FormFile(name)
	if err != nil {
		return nil, err
	}
	content := must(io.ReadAll(file))
	if strings.HasPrefix(string(content), "\x1f\x8b") {
		content = gunzip(content)
	}
	if len(content) > mostBytes {
		return nil, fmt.Errorf("%s is over the limit", name)
	}
	return content, nil
}

func decodeIngest(request *http.Request) (profiles []profile, _ error) {
	query := request.URL.Query()
	number := func(name string) int64 { return must(strconv.ParseInt(query.Get(name), 10, 64)) }
	recording, err := filePart(request, "jfr")
	if err != nil || query.Get("format") != "jfr" {
		return nil, fmt.Errorf("this is no JFR: %v", err)
	}
	snapshot := new(pprof.LabelsSnapshot)
	if labels, err := filePart(request, "labels"); err == nil {
		must(0, snapshot.UnmarshalVT(labels))
	}
	parsed, err := pprof.ParseJFR(recording, &pprof.ParseInput{SampleRate: number("sampleRate")}, snapshot)
	if err != nil {
		return nil, err
	}
	for _, each := range parsed.Profiles {
		texts := each.Profile.StringTable
		for column, kind := range each.Profile.SampleType {
			decoded := profile{kind: texts[kind.Type] + "/" + texts[kind.Unit], period: 1,
				start: uint64(number("from") * 1e9), end: uint64(number("until") * 1e9),
				resource: []label{{"service_name", query.Get("name")}}}
			for _, s := range each.Profile.Sample {
				var labels []label
				for _, pair := range s.Label {
					labels = append(labels, label{texts[pair.Key], texts[pair.Str]})
				}
				decoded.samples = append(decoded.samples, sample{value: s.Value[column], labels: labels})
			}
			profiles = append(profiles, decoded)
		}
	}
	return profiles, nil
}
