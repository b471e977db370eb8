package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry"
)

const configuration = `
receivers: {otlp: {protocols: {http: {endpoint: "127.0.0.1:0", max_request_body_size: %s}}}}
exporters: {file: {path: %q, format: proto}}
service: {pipelines: {profiles: {receivers: [otlp], exporters: [file]}}}
`

func factories() (otelcol.Factories, error) {
	return otelcol.Factories{
		Receivers: must(otelcol.MakeFactoryMap(otlpreceiver.NewFactory())),
		Exporters: must(otelcol.MakeFactoryMap(fileexporter.NewFactory())),
		Telemetry: telemetry.NewFactory(func() component.Config { return &struct{}{} }),
	}, nil
}

// The collector does not tell which port it got.
func announce(collector *otelcol.Collector) {
	for collector.GetState() != otelcol.StateRunning {
		time.Sleep(5 * time.Millisecond)
	}
	for fd := range 1024 {
		address, _ := syscall.Getsockname(fd)
		if bound, is := address.(*syscall.SockaddrInet4); is {
			fmt.Print(line("listening", fmt.Sprint("http://127.0.0.1:", bound.Port)))
			return
		}
	}
}

func runCollector(output, mostBytes string) {
	must(0, featuregate.GlobalRegistry().Set("service.profilesSupport", true))
	collector := must(otelcol.NewCollector(otelcol.CollectorSettings{
		BuildInfo: component.NewDefaultBuildInfo(),
		Factories: factories,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: confmap.ResolverSettings{
			URIs:              []string{"yaml:" + fmt.Sprintf(configuration, mostBytes, output)},
			ProviderFactories: []confmap.ProviderFactory{yamlprovider.NewFactory()},
		}},
	}))
	go announce(collector)
	must(0, collector.Run(context.Background()))

	// The exporter writes each message after its length.
	for rest := must(os.ReadFile(output)); len(rest) > 0; {
		end := 4 + binary.BigEndian.Uint32(rest)
		fmt.Print(describe(must(decodeOtlp(rest[4:end]))))
		rest = rest[end:]
	}
}
