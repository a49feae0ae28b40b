package harness

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/laminate-project/laminate/pkg/dev/sandbox"
)

// Proxy stands between a program and the API server. It records each request, and can disturb it.
type Proxy struct {
	// Credentials lead through the proxy.
	*sandbox.Credentials

	upstream *httputil.ReverseProxy

	mu        sync.Mutex
	requests  Requests
	intercept func(Request) Fault
	watches   map[*Request]context.CancelFunc
	delays    map[string]chan struct{} // by resource; closed on release
}

// Fault is what happens to a request. The zero value passes it on.
type Fault struct {
	// Status answers with this HTTP error, and the API server sees nothing.
	Status int
	// DropReply lets the API server carry the request out, then breaks off the reply.
	DropReply bool
}

// NewProxy serves on loopback until the test ends. Requests reach the API server as the user of config.
func NewProxy(t T, config *rest.Config) *Proxy {
	t.Helper()
	target, err := url.Parse(config.Host)
	Must(t, err)
	transport, err := rest.TransportFor(config)
	Must(t, err)
	quiet := log.New(io.Discard, "", 0) // Broken connections are the point here.
	p := &Proxy{watches: map[*Request]context.CancelFunc{}, delays: map[string]chan struct{}{}}
	p.upstream = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
	}

	// Without a token, any local user could borrow the credentials.
	token := rand.Text()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		p.serve(w, r)
	}))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(func() { _ = server.Config.Close() }) // server.Close would wait for open watches.

	ca, err := certutil.EncodeCertificates(server.Certificate())
	Must(t, err)
	p.Credentials, err = Cluster(t).Credentials("proxy", &rest.Config{
		Host: server.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}, QPS: -1,
	})
	Must(t, err)
	return p
}

// Intercept has decide choose the fate of each later request; nil ends that. It is called concurrently,
// before the request is passed on, so it can also delay the request or change the cluster just ahead of it.
func (p *Proxy) Intercept(decide func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = decide
}

// StallWatches keeps back the watch events of the resources, such as "nodes", so that the program's cache
// goes stale. Release delivers them.
func (p *Proxy) StallWatches(resources ...string) (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	released := make(chan struct{})
	for _, resource := range resources {
		p.delays[resource] = released
	}
	return sync.OnceFunc(func() { close(released) })
}

// CutWatches breaks every open watch. Events that were kept back are lost with their watch.
func (p *Proxy) CutWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cancel := range p.watches {
		cancel()
	}
}

// Requests returns the requests answered since the last Reset. A watch counts from its start.
func (p *Proxy) Requests() Requests {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Reset forgets the requests so far.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = nil
}

// AwaitQuiet waits until no write has been answered for a moment.
func (p *Proxy) AwaitQuiet(t T) {
	t.Helper()
	if !p.QuietWithin(t.Context(), Patience) {
		writes := p.Requests().Writes()
		t.Fatalf("writes do not stop; the last were %v", writes[max(0, len(writes)-10):])
	}
}

// QuietWithin is AwaitQuiet for a caller who goes on either way.
func (p *Proxy) QuietWithin(ctx context.Context, limit time.Duration) bool {
	const moment = 250 * time.Millisecond
	count := -1
	var changedAt time.Time
	quiet := func(context.Context) (bool, error) {
		if writes := len(p.Requests().Writes()); writes != count {
			count = writes
			changedAt = time.Now()
		}
		return time.Since(changedAt) >= moment, nil
	}
	return wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, limit, true, quiet) == nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	request := parseRequest(r)
	reply := &replyWriter{ResponseWriter: w, record: func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		answered := request
		answered.Status = status
		p.requests = append(p.requests, answered)
	}}
	p.mu.Lock()
	decide := p.intercept
	p.mu.Unlock()
	var fault Fault
	if decide != nil {
		fault = decide(request)
	}
	switch {
	case fault.Status != 0:
		refuse(reply, request, fault.Status)
	case fault.DropReply:
		reply.ResponseWriter = httptest.NewRecorder()
		p.upstream.ServeHTTP(reply, r)
		panic(http.ErrAbortHandler)
	case request.Verb == "watch":
		p.serveWatch(reply, r, &request)
	default:
		p.upstream.ServeHTTP(reply, r)
	}
}

func (p *Proxy) serveWatch(reply *replyWriter, r *http.Request, request *Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	p.mu.Lock()
	p.watches[request] = cancel
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, request)
	}()
	reply.gate = func() error {
		p.mu.Lock()
		released := p.delays[request.Resource]
		p.mu.Unlock()
		if released != nil {
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	}
	p.upstream.ServeHTTP(reply, r.WithContext(ctx))
}

func refuse(w http.ResponseWriter, r Request, code int) {
	resource := schema.GroupResource{Resource: r.Resource}
	status := apierrors.NewGenericServerResponse(code, r.Verb, resource, r.Name, "injected fault", 0, false).Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status) // The client may be gone.
}

// replyWriter records a reply before the client sees it, and lets a gate keep back its body.
type replyWriter struct {
	http.ResponseWriter
	record func(status int)
	gate   func() error
}

func (w *replyWriter) WriteHeader(status int) {
	w.record(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *replyWriter) Write(data []byte) (int, error) {
	if w.gate != nil {
		if err := w.gate(); err != nil {
			return 0, err
		}
	}
	return w.ResponseWriter.Write(data)
}

func (w *replyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
