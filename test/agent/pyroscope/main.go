// Reads a recording and its LabelsSnapshot with Pyroscope's own parser.
//
// Usage: pyroscope-reader RECORDING [LABELS]. Prints a line "TYPE VALUE KEY=VALUE..." for each value of each
// sample, at 1,000 samples a second.
package main

import (
	"fmt"
	"log"
	"os"
	"sort"
	"strings"

	"github.com/grafana/jfr-parser/pprof"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	snapshot := new(pprof.LabelsSnapshot)
	if len(os.Args) > 2 {
		must(0, snapshot.UnmarshalVT(must(os.ReadFile(os.Args[2]))))
	}
	parsed := must(pprof.ParseJFR(must(os.ReadFile(os.Args[1])), &pprof.ParseInput{SampleRate: 1000}, snapshot))
	for _, each := range parsed.Profiles {
		profile := each.Profile
		for _, sample := range profile.Sample {
			var labels []string
			for _, label := range sample.Label {
				labels = append(labels, profile.StringTable[label.Key]+"="+profile.StringTable[label.Str])
			}
			sort.Strings(labels)
			for i, value := range sample.Value {
				fmt.Println(profile.StringTable[profile.SampleType[i].Type], value, strings.Join(labels, " "))
			}
		}
	}
}
