// A receiver that follows a script. Each request takes one step, and is accepted once there are none left:
//
//	ok             accept it
//	STATUS[:WAIT]  answer with that status, a reason that quotes the credentials, and perhaps Retry-After
//	partial        a partial success
//	cut            close the connection
//	hang           never answer
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pprofile/pprofileotlp"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
)

type server struct {
	sync.Mutex
	script      []string
	hold        string
	mostBytes   int
	isPyroscope bool
	started     time.Time
}

func gunzip(packed []byte) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))
}

func (s *server) nextStep() (step string) {
	if len(s.script) > 0 {
		step, s.script = s.script[0], s.script[1:]
		return step
	}
	if held, err := os.ReadFile(s.hold); err == nil && len(held) > 0 {
		return string(held)
	}
	return "ok"
}

func (s *server) decode(request *http.Request, body []byte) (profiles []profile, step string, err error) {
	if request.Header.Get("Content-Encoding") == "gzip" {
		body = gunzip(body)
	}
	switch {
	case s.isPyroscope && request.URL.Path == "/ingest":
		request.Body = io.NopCloser(bytes.NewReader(body))
		profiles, err = decodeIngest(request)
	case !strings.HasSuffix(request.URL.Path, "/v1development/profiles"):
		return nil, "404", nil
	case request.Header.Get("Content-Type") != "application/x-protobuf":
		return nil, "415", nil
	case len(body) > s.mostBytes:
		return nil, "413", nil
	case s.isPyroscope && len(body) > burstBytes:
		return nil, "429", nil
	default:
		profiles, err = decodeOtlp(body)
	}
	for i := 0; s.isPyroscope && err == nil && i < len(profiles); i++ {
		err = takeAsPyroscope(&profiles[i])
	}
	if err != nil {
		return nil, "400", err
	}
	return profiles, "ok", nil
}

// Prints the request before it is answered, so that a test that has seen the sender end has seen all.
func (s *server) take(request *http.Request, body []byte) (step string, err error) {
	s.Lock()
	defer s.Unlock()
	var profiles []profile
	if step = s.nextStep(); step == "ok" {
		profiles, step, err = s.decode(request, body)
	}
	var headers []label
	for name, values := range request.Header {
		headers = append(headers, label{name, strings.Join(values, "|")})
	}
	fmt.Print(describe(profiles) + line("request", step, time.Since(s.started).Milliseconds(), request.RequestURI,
		len(body), fmt.Sprintf("%x", sha256.Sum256(body)), spell(headers)))
	return step, err
}

func (s *server) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	step, err := s.take(request, body)
	out.Header().Set("Content-Type", "application/x-protobuf")
	switch step {
	case "ok":
	case "cut":
		panic(http.ErrAbortHandler)
	case "hang":
		<-request.Context().Done()
	case "partial":
		response := pprofileotlp.NewExportResponse()
		response.PartialSuccess().SetRejectedProfiles(2)
		response.PartialSuccess().SetErrorMessage("two were stale")
		out.Write(must(response.MarshalProto()))
	default:
		code, wait, _ := strings.Cut(step, ":")
		if wait == "date" {
			wait = time.Now().Add(3 * time.Second).UTC().Format(http.TimeFormat)
		}
		if wait != "" {
			out.Header().Set("Retry-After", wait)
		}
		out.Header().Set("Location", "/elsewhere/v1development/profiles")
		out.WriteHeader(must(strconv.Atoi(code)))
		reason := "the script says\nno to " + request.Header.Get("Authorization")
		if err != nil {
			reason = err.Error()
		}
		out.Write(must(proto.Marshal(&status.Status{Code: 3, Message: reason})))
	}
}

func runServer(arguments []string) {
	s := &server{started: time.Now()}
	script := flag.String("script", "", "steps, with spaces between them")
	authority := flag.String("tls", "", "use TLS, and write the certificate to this file")
	wantsClient := flag.Bool("client", false, "ask the client for a certificate")
	flag.StringVar(&s.hold, "hold", "", "after the script, and while this file exists, its content is the step")
	flag.IntVar(&s.mostBytes, "most", mostBytes, "answer 413 to more bytes than this")
	flag.BoolVar(&s.isPyroscope, "pyroscope", false, "enforce Pyroscope's limits, and serve /ingest")
	must(0, flag.CommandLine.Parse(arguments))
	s.script = strings.Fields(*script)

	listener := httptest.NewUnstartedServer(s)
	if *wantsClient {
		listener.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	}
	if *authority == "" {
		listener.Start()
	} else {
		listener.StartTLS()
		key := must(x509.MarshalPKCS8PrivateKey(listener.TLS.Certificates[0].PrivateKey))
		must(0, os.WriteFile(*authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw}), 0o600))
		must(0, os.WriteFile(*authority+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	}
	fmt.Print(line("listening", listener.URL))
	select {}
}
