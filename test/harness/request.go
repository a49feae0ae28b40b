package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Request is one call to the API server, as a Proxy saw it.
type Request struct {
	// Verb is as in RBAC: get, list, watch, create, update, patch or delete.
	Verb string
	// Resource is the plural, such as "machineconfigs", or empty for discovery.
	// A create has a Name only if it is sent as JSON.
	Resource, Name, Subresource string
	// Status is the reply's HTTP status, or 0 before there is one.
	Status int
	// Time is when the request arrived.
	Time time.Time
}

// IsWrite reports whether the request would change something other than an event or a lease.
func (r Request) IsWrite() bool {
	changes := slices.Contains([]string{"create", "update", "patch", "delete"}, r.Verb)
	return changes && r.Resource != "events" && r.Resource != "leases"
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s (%d)", r.Verb, path.Join(r.Resource, r.Name, r.Subresource), r.Status)
}

// Requests is a record, in the order of the replies.
type Requests []Request

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !keep(r) })
}

// Writes returns the attempts to write, events and leases aside.
func (rs Requests) Writes() Requests { return rs.Where(Request.IsWrite) }

// Conflicts returns the requests answered with 409.
func (rs Requests) Conflicts() Requests {
	return rs.Where(func(r Request) bool { return r.Status == http.StatusConflict })
}

// For returns the requests for one resource, such as "nodes".
func (rs Requests) For(resource string) Requests {
	return rs.Where(func(r Request) bool { return r.Resource == resource })
}

var verbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update",
	http.MethodPatch: "patch", http.MethodDelete: "delete",
}

func parseRequest(r *http.Request) Request {
	request := Request{Verb: verbs[r.Method], Time: time.Now()}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	prefix := map[string]int{"api": 2, "apis": 3}[parts[0]] // api/VERSION or apis/GROUP/VERSION
	if prefix == 0 || len(parts) <= prefix {
		return request
	}
	parts = parts[prefix:]
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts = parts[2:]
	}
	parts = append(parts, "", "") // for a path with no name or no subresource
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]
	switch {
	case r.URL.Query().Get("watch") == "true":
		request.Verb = "watch"
	case request.Verb == "get" && request.Name == "":
		request.Verb = "list"
	case request.Verb == "create" && request.Name == "":
		request.Name = nameInBody(r)
	}
	return request
}

func nameInBody(r *http.Request) string {
	body, _ := io.ReadAll(r.Body) // The API server refuses a body that was cut short.
	r.Body = io.NopCloser(bytes.NewReader(body))
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(body, &object) // Built-in kinds may come as protobuf.
	return object.Name
}
