package soak

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/test/harness"
)

var followedKeys = regexp.MustCompile(`^/registry/(minions|[a-z]+\.openshift\.io)/`)

type etcdReply struct {
	Result struct {
		Created bool
		Events  []struct {
			Type string
			KV   struct {
				Key, Value []byte
				Revision   int64 `json:"mod_revision,string"`
			}
		}
	}
}

// follow presents each change of a node or of one of Laminate's objects, until the test ends. Before is
// nil for a creation and after for a deletion. Both are nil for a change of anything else.
//
// The function watches etcd, whose revisions are the resourceVersions. The API server's watches have no order
// across kinds, and lose events when it restarts.
func follow(t harness.T, changed func(revision int64, before, after client.Object)) {
	cluster := harness.Cluster(t)
	keys := map[string][]byte{"key": []byte("/registry/"), "range_end": []byte("/registry0")}
	body, err := json.Marshal(map[string]any{"create_request": keys})
	harness.Must(t, err)
	url := cluster.EtcdURL + "/v3/watch"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	harness.Must(t, err)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // the cleanup below closes it
	harness.Must(t, err)
	ended := make(chan struct{})
	replies := json.NewDecoder(response.Body)
	var first etcdReply
	if err := replies.Decode(&first); err != nil || !first.Result.Created {
		t.Fatalf("etcd answered the watch with %s: %v", response.Status, err)
	}
	t.Cleanup(func() { <-ended; response.Body.Close() })
	go func() {
		defer close(ended)
		err := relay(replies, cluster.Client, changed)
		if t.Context().Err() == nil {
			t.Errorf("the watch of etcd broke: %v", err)
		}
	}()
}

func relay(replies *json.Decoder, c client.Client, changed func(int64, client.Object, client.Object)) error {
	decoder := serializer.NewCodecFactory(c.Scheme()).UniversalDeserializer()
	known := map[string]client.Object{}
	for {
		var reply etcdReply
		if err := replies.Decode(&reply); err != nil {
			return err
		}
		for _, event := range reply.Result.Events {
			key := string(event.KV.Key)
			before := known[key]
			if event.Type == "DELETE" {
				delete(known, key)
			} else if followedKeys.MatchString(key) {
				object, _, err := decoder.Decode(event.KV.Value, nil, nil)
				if err != nil {
					return fmt.Errorf("%s: %w", key, err)
				}
				known[key] = object.(client.Object)
			}
			changed(event.KV.Revision, before, known[key])
		}
	}
}

var abridge = strings.NewReplacer(
	"pools.operator."+v1.Group+"/", "",
	v1.Group+"/", "",
	"node-role.kubernetes.io/", "",
	"map[", "[",
	"rendered-", "",
)
var longHash = regexp.MustCompile(`\b([0-9a-f]{6})[0-9a-f]{26}\b`)

// describe gives what the invariants read of an object, on one line.
func describe(object client.Object) string {
	text := fmt.Sprintf("%s uid=%.4s generation=%d deleting=%t labels=%v annotations=%.700s finalizers=%v",
		object.GetName(), object.GetUID(), object.GetGeneration(), object.GetDeletionTimestamp() != nil,
		object.GetLabels(), fmt.Sprint(object.GetAnnotations()), object.GetFinalizers())
	for _, owner := range object.GetOwnerReferences() {
		text += fmt.Sprintf(" owner=%s/%.4s", owner.Name, owner.UID)
	}
	switch o := object.(type) {
	case *corev1.Node:
		text += fmt.Sprintf(" cordoned=%t taints=%d", o.Spec.Unschedulable, len(o.Spec.Taints))
	case *v1.MachineConfigPool:
		text += fmt.Sprintf(" paused=%t budget=%d spec=%s layers=%v target=%s completed=%s progress=%+v",
			o.Spec.Paused, budgetOf(o), o.Spec.Configuration.Name, layersOf(o),
			o.Status.TargetConfig, o.Status.Configuration.Name, o.Status.Progress)
	case v1.Config:
		if selector := o.PoolSelector(); selector != nil {
			text += fmt.Sprint(" selects=", selector.MatchLabels)
		}
		text += " accepted=" + o.ConfigStatus().Conditions.Get(v1.ConditionAccepted).Reason
	}
	return longHash.ReplaceAllString(abridge.Replace(text), "$1")
}
