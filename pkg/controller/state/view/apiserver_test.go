package view

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	configv1 "github.com/laminate-project/laminate/pkg/apis/config/v1"
	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

func TestMain(m *testing.M) {
	log.SetLogger(klog.Logger{})
	// The default handlers pace errors from a time on the real clock, which on synctest's clock
	// lies decades ahead.
	utilruntime.ErrorHandlers = nil //nolint:reassign // the library has no other way to set them
	m.Run()
}

const kindCRD = "CustomResourceDefinition"

// apiServer stands in for the API server, with objects that are only metadata. It is the
// clients' transport and opens no socket, so the real libraries run on synctest's clock.
type apiServer struct {
	mapper *meta.DefaultRESTMapper

	mutex sync.Mutex
	// events holds every write. An event's resource version is its index plus two, and an
	// empty server is at version one.
	events []serverEvent
	// paused holds the kinds whose watches deliver nothing for now.
	paused map[string]bool
	// forbidden holds the kinds that may be neither listed nor watched.
	forbidden map[string]bool
	// watches counts the open watches, by kind.
	watches map[string]int
	// changed is closed and replaced whenever a watch may have more to deliver.
	changed chan struct{}
}

type serverEvent struct {
	verb   watch.EventType
	kind   string
	object metav1.ObjectMeta
}

func newAPIServer() *apiServer {
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range append(slices.Clone(allKinds()), KindNode) {
		mapper.Add(schema.FromAPIVersionAndKind(apiVersionOf(kind), kind), meta.RESTScopeRoot)
	}
	mapper.Add(schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", kindCRD), meta.RESTScopeRoot)
	return &apiServer{
		mapper:    mapper,
		paused:    map[string]bool{},
		forbidden: map[string]bool{},
		watches:   map[string]int{},
		changed:   make(chan struct{}),
	}
}

// startView runs a manager against the server until the test ends.
func (s *apiServer) startView(t *testing.T) (*View, manager.Manager) {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(mcv1.AddToScheme, configv1.AddToScheme, corev1.AddToScheme)
	must(t, builder.AddToScheme(scheme))

	stores := &Stores{}
	mgr, err := manager.New(&rest.Config{Host: "api.invalid", Transport: s, QPS: -1}, manager.Options{
		Scheme:         scheme,
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return s.mapper, nil },
		Cache:          cache.Options{DefaultTransform: Trim, NewInformer: stores.NewInformer},
		NewClient:      NewClient,
		Metrics:        metricsserver.Options{BindAddress: "0"},
		Controller:     config.Controller{SkipNameValidation: ptr.To(true)},
	})
	must(t, err)
	v, err := New(t.Context(), mgr, stores)
	must(t, err)

	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
	_, err = v.CachedSnapshot(t.Context())
	must(t, err)
	return v, mgr
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// change runs do under the lock, and wakes the watches.
func (s *apiServer) change(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *apiServer) pause(kind string)  { s.change(func() { s.paused[kind] = true }) }
func (s *apiServer) resume(kind string) { s.change(func() { delete(s.paused, kind) }) }
func (s *apiServer) forbid(kind string) { s.change(func() { s.forbidden[kind] = true }) }
func (s *apiServer) allow(kind string)  { s.change(func() { delete(s.forbidden, kind) }) }

func (s *apiServer) openWatches(kind string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.watches[kind]
}

// write adds, modifies or deletes an object.
func (s *apiServer) write(verb watch.EventType, kind, name string) (object metav1.ObjectMeta) {
	s.change(func() {
		version := strconv.Itoa(len(s.events) + 2)
		object = metav1.ObjectMeta{Name: name, UID: s.objects(kind)[name].UID, ResourceVersion: version}
		if verb == watch.Added {
			object.UID = types.UID("created-at-" + version)
		}
		s.events = append(s.events, serverEvent{verb: verb, kind: kind, object: object})
	})
	return object
}

// objects returns a kind's objects by name. The caller holds the lock.
func (s *apiServer) objects(kind string) map[string]metav1.ObjectMeta {
	objects := map[string]metav1.ObjectMeta{}
	for _, event := range s.events {
		if event.kind != kind {
			continue
		}
		objects[event.object.Name] = event.object
		if event.verb == watch.Deleted {
			delete(objects, event.object.Name)
		}
	}
	return objects
}

// RoundTrip serves creates, lists and watches.
func (s *apiServer) RoundTrip(request *http.Request) (*http.Response, error) {
	gvk, err := s.mapper.KindFor(schema.GroupVersionResource{Resource: path.Base(request.URL.Path)})
	if err != nil {
		return nil, err
	}
	answerType := metav1.TypeMeta{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind}
	if strings.Contains(request.Header.Get("Accept"), "as=PartialObjectMetadata") {
		answerType = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}
	}
	query := request.URL.Query()
	switch {
	case request.Method == http.MethodPost:
		return s.create(request.Body, gvk.Kind, answerType)
	case query.Has("sendInitialEvents"): // this server streams no list
		return answer(http.StatusBadRequest, nil)
	case query.Has("watch"):
		return s.watch(request.Context(), gvk.Kind, query.Get("resourceVersion"), answerType)
	default:
		return s.list(gvk.Kind, answerType)
	}
}

func (s *apiServer) create(body io.Reader, kind string, answerType metav1.TypeMeta) (*http.Response, error) {
	var sent metav1.PartialObjectMetadata
	if err := json.NewDecoder(body).Decode(&sent); err != nil {
		return nil, err
	}
	stored := s.write(watch.Added, kind, sent.Name)
	return answer(http.StatusCreated, metav1.PartialObjectMetadata{TypeMeta: answerType, ObjectMeta: stored})
}

func (s *apiServer) list(kind string, itemType metav1.TypeMeta) (*http.Response, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.forbidden[kind] {
		return answer(http.StatusForbidden, nil)
	}
	list := metav1.PartialObjectMetadataList{
		TypeMeta: metav1.TypeMeta{APIVersion: itemType.APIVersion, Kind: itemType.Kind + "List"},
		ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(s.events) + 1)},
	}
	for object := range maps.Values(s.objects(kind)) {
		list.Items = append(list.Items, metav1.PartialObjectMetadata{TypeMeta: itemType, ObjectMeta: object})
	}
	return answer(http.StatusOK, list)
}

func (s *apiServer) watch(ctx context.Context, kind, after string, itemType metav1.TypeMeta) (*http.Response, error) {
	version, err := strconv.Atoi(after)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	s.change(func() { s.watches[kind]++ })
	go func() {
		defer s.change(func() { s.watches[kind]-- })
		defer writer.Close()
		next := version - 1
		for ctx.Err() == nil {
			events, changed := s.eventsFrom(next, kind)
			next += len(events)
			for _, event := range events {
				if event.kind == kind {
					object := metav1.PartialObjectMetadata{TypeMeta: itemType, ObjectMeta: event.object}
					// The write fails only if the client has gone, which ends ctx too.
					_ = json.NewEncoder(writer).Encode(map[string]any{"type": event.verb, "object": object})
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	// The client closes the writing end, so that its own read ends cleanly and yields no error event.
	body := struct {
		io.Reader
		io.Closer
	}{reader, writer}
	return response(http.StatusOK, body), nil
}

// eventsFrom returns the events of all kinds from an index on, or none while a kind is paused.
func (s *apiServer) eventsFrom(index int, kind string) (events []serverEvent, changed <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.paused[kind] {
		return nil, s.changed
	}
	return s.events[index:], s.changed
}

func answer(status int, body any) (*http.Response, error) {
	data, err := json.Marshal(body)
	return response(status, io.NopCloser(bytes.NewReader(data))), err
}

func response(status int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}
}
