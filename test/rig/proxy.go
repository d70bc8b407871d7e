package rig

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

// Request is one request that passed through a Proxy.
type Request struct {
	Method, Path string
	// User is who was impersonated.
	User          string
	DryRun, Watch bool
	At            time.Time
}

// Writes reports whether the request could change the cluster.
func (r Request) Writes() bool { return r.Method != http.MethodGet && !r.DryRun }

// Proxy stands between a controller and the API server, to count, delay and break its requests.
type Proxy struct {
	// Latency is added to each request, in nanoseconds.
	Latency atomic.Int64
	// Intercept, if set, sees each request first. If it gives false, the connection is dropped unanswered.
	Intercept atomic.Pointer[func(Request) bool]

	server *httptest.Server

	mu       sync.Mutex // guards the rest
	requests []Request
	watches  map[*watchStream]bool
}

// watchStream is a watch that can be made to go silent.
type watchStream struct {
	http.ResponseWriter

	path   string
	silent atomic.Bool
	cut    context.CancelFunc
}

func (w *watchStream) Write(p []byte) (int, error) {
	if w.silent.Load() {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w *watchStream) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// NewProxy starts a proxy. It passes tokens on, and adds no credentials.
func (c *Cluster) NewProxy(t T) *Proxy {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Admin()))
	Must(t, err)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p := &Proxy{watches: map[*watchStream]bool{}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(forward, w, r) }))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, forward.ErrorLog
	p.server.StartTLS()
	t.Cleanup(func() { p.server.CloseClientConnections(); _ = p.server.Config.Close() })
	return p
}

func (p *Proxy) serve(forward http.Handler, w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	request := Request{r.Method, r.URL.Path, r.Header.Get("Impersonate-User"), query.Has("dryRun"), query.Get("watch") == "true", time.Now()}
	if intercept := p.Intercept.Load(); intercept != nil && !(*intercept)(request) {
		panic(http.ErrAbortHandler)
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stream := &watchStream{ResponseWriter: w, path: request.Path, cut: cancel}
	p.mu.Lock()
	if p.requests = append(p.requests, request); request.Watch {
		p.watches[stream] = true
	}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, stream)
	}()
	if latency := p.Latency.Load(); latency > 0 {
		select {
		case <-time.After(time.Duration(latency)):
		case <-ctx.Done():
		}
	}
	forward.ServeHTTP(stream, r.WithContext(ctx))
}

// Via gives token credentials that go through the proxy.
func (p *Proxy) Via(credentials *rest.Config) *rest.Config {
	via := rest.CopyConfig(credentials)
	via.Host, via.CAData = p.server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return via
}

// Take gives the requests since it was last called.
func (p *Proxy) Take() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.requests
	p.requests = nil
	return taken
}

// SilenceWatches makes the open watches whose path passes a test drop every event, with no sign of it.
func (p *Proxy) SilenceWatches(matches func(path string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for stream := range p.watches {
		if matches(stream.path) {
			stream.silent.Store(true)
		}
	}
}

// CutWatches ends every open watch.
func (p *Proxy) CutWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for stream := range p.watches {
		stream.cut()
	}
}
