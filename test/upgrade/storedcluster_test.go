package upgrade

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/laminate-project/laminate/test/harness"
)

// storedObjects reads a file of clusters/, as if the release had written it a moment ago.
func (r release) storedObjects(t *testing.T, name string) []*object {
	t.Helper()
	return parseObjects(t, shiftToNow(t, readText(t, r.path("clusters", name+".yaml"))))
}

var wholeSeconds = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// shiftToNow moves all times in a text by the same amount, so that the latest is a second ago. A stored drain or
// admission would otherwise have timed out.
func shiftToNow(t *testing.T, text string) string {
	t.Helper()
	const layout = "2006-01-02T15:04:05"
	parse := func(text string) time.Time {
		parsed, err := time.Parse(layout, text)
		harness.Must(t, err)
		return parsed
	}
	shift := time.Since(parse(slices.Max(wholeSeconds.FindAllString(text, -1)))) - time.Second
	return wholeSeconds.ReplaceAllStringFunc(text, func(old string) string {
		return parse(old).Add(shift).Format(layout)
	})
}

// restoreObjects puts objects into the etcd of the test's cluster, where an upgrade finds them. A create through the
// API server would lose their UIDs, generations and ages, to which owner references and statuses refer.
func restoreObjects(t *testing.T, objects []*object) {
	t.Helper()
	harness.CleanUpAfter(t)
	for _, stored := range objects {
		value, err := stored.MarshalJSON()
		harness.Must(t, err)
		request, err := json.Marshal(map[string][]byte{"key": []byte(etcdKey(stored)), "value": value})
		harness.Must(t, err)
		reply, err := http.Post(harness.Cluster(t).EtcdURL+"/v3/kv/put", "application/json", bytes.NewReader(request))
		harness.Must(t, err)
		harness.Must(t, reply.Body.Close())
		if reply.StatusCode != http.StatusOK {
			t.Fatalf("put %s: %s", etcdKey(stored), reply.Status)
		}
	}
}

func etcdKey(o *object) string {
	group, plural := o.GroupVersionKind().Group, strings.ToLower(o.GetKind())+"s"
	switch o.GetKind() {
	case "Node":
		return path.Join("/registry/minions", o.GetName())
	case "ClusterRole", "ClusterRoleBinding":
		return path.Join("/registry", plural, o.GetName())
	default:
		return path.Join("/registry", group, plural, o.GetName())
	}
}

// reread returns an object as the API server has it now.
func reread(t *testing.T, stored *object) *object {
	t.Helper()
	present := &object{}
	present.SetGroupVersionKind(stored.GroupVersionKind())
	harness.Must(t, harness.Cluster(t).Client.Get(t.Context(), client.ObjectKeyFromObject(stored), present))
	return present
}

// checkKept reports each field of a stored object that its present form has lost. See lostFields.
func checkKept(t *testing.T, when string, stored, present *object, ignored ...string) {
	t.Helper()
	for _, lost := range lostFields("", stored.Object, present.Object, ignored...) {
		t.Errorf("%s/%s %s: %s", stored.GetKind(), stored.GetName(), when, lost)
	}
}
