// Decodes a profile with the official decoders, checks what they leave unchecked, and prints it as lines of
// tab-separated fields:
//
//	resource  KEY  VALUE
//	profile   TYPE/UNIT  PERIOD-TYPE/UNIT  PERIOD  START  DURATION
//	payload   FORMAT  SIZE
//	mapping   FILE  BUILD-ID
//	source    FUNCTION  FILE
//	sample    TYPE/UNIT  VALUE  ROOT;...;LEAF  ,KEY=VALUE,...,  LEAF'S-FRAME-TYPE
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

var out = bufio.NewWriter(os.Stdout)

func line(fields ...any) {
	for _, field := range fields {
		fmt.Fprint(out, field, "\t")
	}
	fmt.Fprintln(out)
}

func must(holds bool, what string) {
	if !holds {
		log.Fatal(what)
	}
}

func sample(kind string, value int64, leafFirst []string, labels map[string]string, frameType string) {
	stack := slices.Clone(leafFirst)
	slices.Reverse(stack)
	pairs := []string{}
	for key, text := range labels {
		pairs = append(pairs, key+"="+text)
	}
	slices.Sort(pairs)
	line("sample", kind, value, strings.Join(stack, ";"), ","+strings.Join(pairs, ",")+",", frameType)
}

func printPprof(bytes []byte) {
	p, err := profile.ParseData(bytes)
	must(err == nil, fmt.Sprint(err))
	for _, kind := range p.SampleType {
		line("profile", kind.Type+"/"+kind.Unit, p.PeriodType.Type+"/"+p.PeriodType.Unit, p.Period, p.TimeNanos, p.DurationNanos)
	}
	for _, m := range p.Mapping {
		line("mapping", m.File, m.BuildID)
	}
	for _, f := range p.Function {
		line("source", f.Name, f.Filename)
	}
	for _, s := range p.Sample {
		var names []string
		for _, location := range s.Location {
			names = append(names, location.Line[0].Function.Name)
		}
		labels := map[string]string{}
		for key, values := range s.Label {
			must(len(values) == 1, "a label repeats")
			labels[key] = values[0]
		}
		for key, values := range s.NumLabel {
			labels[key] = fmt.Sprint(values[0])
		}
		for i, value := range s.Value {
			if value != 0 {
				sample(p.SampleType[i].Type+"/"+p.SampleType[i].Unit, value, names, labels, "")
			}
		}
	}
}

func checkDictionary(d pprofile.ProfilesDictionary) {
	must(d.StringTable().At(0) == "" && d.MappingTable().At(0).Equal(pprofile.NewMapping()) &&
		d.LocationTable().At(0).Equal(pprofile.NewLocation()) && d.FunctionTable().At(0).Equal(pprofile.NewFunction()) &&
		d.LinkTable().At(0).Equal(pprofile.NewLink()) && d.AttributeTable().At(0).Equal(pprofile.NewKeyValueAndUnit()) &&
		d.StackTable().At(0).Equal(pprofile.NewStack()), "an entry 0 is not the zero value")
	texts := d.StringTable().AsRaw()
	slices.Sort(texts)
	must(len(slices.Compact(texts)) == d.StringTable().Len(), "a string repeats")
}

func attributes(d pprofile.ProfilesDictionary, indices []int32) map[string]string {
	found := map[string]string{}
	for _, index := range indices {
		attribute := d.AttributeTable().At(int(index))
		found[d.StringTable().At(int(attribute.KeyStrindex()))] = attribute.Value().AsString()
	}
	must(len(found) == len(indices), "an attribute's key repeats")
	return found
}

func printProfile(d pprofile.ProfilesDictionary, p pprofile.Profile) {
	name := func(kind pprofile.ValueType) string {
		return d.StringTable().At(int(kind.TypeStrindex())) + "/" + d.StringTable().At(int(kind.UnitStrindex()))
	}
	line("profile", name(p.SampleType()), name(p.PeriodType()), p.Period(), uint64(p.Time()), p.DurationNano())
	if p.OriginalPayloadFormat() != "" {
		line("payload", p.OriginalPayloadFormat(), p.OriginalPayload().Len())
	}
	seen := map[string]bool{}
	for _, s := range p.Samples().All() {
		identity := fmt.Sprint(s.StackIndex(), s.AttributeIndices().AsRaw(), s.LinkIndex())
		must(!seen[identity] && s.Values().Len() == 1, "a sample repeats, or has other than one value")
		seen[identity] = true
		var names, types []string
		for _, index := range d.StackTable().At(int(s.StackIndex())).LocationIndices().All() {
			location := d.LocationTable().At(int(index))
			function := d.FunctionTable().At(int(location.Lines().At(0).FunctionIndex()))
			names = append(names, d.StringTable().At(int(function.NameStrindex())))
			types = append(types, attributes(d, location.AttributeIndices().AsRaw())["profile.frame.type"])
		}
		labels := attributes(d, s.AttributeIndices().AsRaw())
		if link := d.LinkTable().At(int(s.LinkIndex())); s.LinkIndex() != 0 {
			labels["link"] = link.TraceID().String() + "/" + link.SpanID().String()
		}
		sample(name(p.SampleType()), s.Values().At(0), names, labels, types[0])
	}
}

func printOtlp(bytes []byte) {
	data, err := (&pprofile.ProtoUnmarshaler{}).UnmarshalProfiles(bytes)
	must(err == nil, fmt.Sprint(err))
	d := data.Dictionary()
	checkDictionary(d)
	text := func(index int32) string { return d.StringTable().At(int(index)) }
	for _, m := range d.MappingTable().All() {
		line("mapping", text(m.FilenameStrindex()), attributes(d, m.AttributeIndices().AsRaw())["process.executable.build_id.gnu"])
	}
	for _, f := range d.FunctionTable().All() {
		line("source", text(f.NameStrindex()), text(f.FilenameStrindex()))
	}
	for _, resource := range data.ResourceProfiles().All() {
		for key, value := range resource.Resource().Attributes().All() {
			line("resource", key, value.AsString())
		}
		for _, scope := range resource.ScopeProfiles().All() {
			for _, p := range scope.Profiles().All() {
				printProfile(d, p)
			}
		}
	}
}

func main() {
	must(len(os.Args) == 2, "usage: checker FILE.otlp|FILE.pprof|FILE.pb.gz")
	bytes, err := os.ReadFile(os.Args[1])
	must(err == nil, fmt.Sprint(err))
	if strings.HasSuffix(os.Args[1], ".otlp") {
		printOtlp(bytes)
	} else {
		printPprof(bytes)
	}
	must(out.Flush() == nil, "cannot write")
}
