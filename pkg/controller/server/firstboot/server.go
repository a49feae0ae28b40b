package firstboot

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/ignition"
	"github.com/laminate-project/laminate/pkg/controller/pass"
	"github.com/laminate-project/laminate/pkg/controller/state/view"
)

const (
	// keptConfigs is how many encodings, each of one config in one version, stay in memory.
	keptConfigs = 32
	// answerTimeout is just under the 10 s that Ignition waits for an answer to begin.
	answerTimeout = 9 * time.Second
	// sendTimeout allows for the largest config on a slow link.
	sendTimeout = 5 * time.Minute
)

// refusal is an answer for the client to read. Ignition gives up for good on any 4xx
// and retries every 5xx, so a problem that time may cure must be a 5xx.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

var errUnavailable = &refusal{http.StatusServiceUnavailable, "cannot answer now; try again"}

type server struct {
	authorizer *authorizer
	pools      client.Reader
	view       *view.View
	events     pass.Events

	encoded *lru.Cache
	calls   singleflight.Group
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Only a connection without deadlines could refuse, and every real connection has them.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTimeout))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Connection", "close") // a machine asks once, and others may be waiting for its place
	pool := r.PathValue("pool")
	if len(validation.IsDNS1123Subdomain(pool)) > 0 {
		http.NotFound(w, r)
		return
	}
	log := klog.Background().WithValues("pool", pool, "client", r.RemoteAddr)
	user, err := s.authorizer.authorize(r.Context(), r.Header.Get("Authorization"), pool)
	if err != nil {
		refuse(w, log, user, err)
		return
	}
	config, err := s.config(r.Context(), pool, r.Header.Get("Accept"))
	if err != nil {
		refuse(w, log, user, err)
		return
	}
	log.Info("Serving a first-boot config", "config", config.name, "user", user)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(config.body)))
	_, _ = w.Write(config.body) // a client that goes away asks again
}

func refuse(w http.ResponseWriter, log klog.Logger, user string, err error) {
	answer, isRefusal := errors.AsType[*refusal](err)
	switch {
	case !isRefusal:
		answer = errUnavailable
		log.Error(err, "Cannot serve a first-boot config")
	case answer == errNoToken: // anyone can send such a request, so it must not fill the log
		log.V(1).Info("Refused a first-boot request with no valid token")
		w.Header().Set("WWW-Authenticate", "Bearer")
	default:
		log.Info("Refused a first-boot request", "user", user, "status", answer.status, "cause", answer.message)
	}
	http.Error(w, answer.message, answer.status)
}

// encoding is one rendered config in one version, or why there is none.
type encoding struct {
	name string
	body []byte
	err  error
}

// config returns a pool's last completed config: the newest that is known to work.
func (s *server) config(ctx context.Context, poolName, accept string) (*encoding, error) {
	version, err := ignition.Negotiate(accept)
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, err.Error()}
	}
	var pool mcv1.MachineConfigPool
	if err := s.pools.Get(ctx, client.ObjectKey{Name: poolName}, &pool); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	name := pool.Status.Configuration.Name
	// A right to one pool's config must not reach another's through a written status.
	if owner, _ := mcv1.RenderedPool(name); owner != poolName {
		message := "pool " + poolName + " does not exist, or has not completed a config yet"
		return nil, &refusal{http.StatusServiceUnavailable, message}
	}
	config, err := s.encode(ctx, name, version)
	if err != nil {
		return nil, err
	}
	if config.err != nil {
		// Ignition does not show an answer's body, so the admin learns the cause from an event.
		s.events.Warn(&pool, "FirstBootFailed", config.err.Error())
		return nil, &refusal{http.StatusInternalServerError, config.err.Error()}
	}
	return config, nil
}

func (s *server) encode(ctx context.Context, name string, version *ignition.Version) (*encoding, error) {
	key := name + " " + version.String()
	return runShared(ctx, &s.calls, key, func(ctx context.Context) (*encoding, error) {
		if kept, ok := s.encoded.Get(key); ok {
			return kept.(*encoding), nil
		}
		rendered, err := s.view.Fetch(ctx, name)
		if err != nil {
			return nil, err
		}
		config := &encoding{name: name}
		config.body, config.err = ignition.Encode(name, rendered, version)
		klog.InfoS("Encoded a first-boot config", "config", name, "version", version, "bytes", len(config.body))
		s.encoded.Add(key, config)
		return config, nil
	})
}

// runShared runs do once for all who ask with a key at the same time. The run does not end
// with the request that happened to start it, since the other requests still wait.
func runShared[T any](
	ctx context.Context, calls *singleflight.Group, key string, do func(context.Context) (T, error),
) (T, error) {
	result, err, _ := calls.Do(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
		defer cancel()
		return do(ctx)
	})
	return result.(T), err
}
