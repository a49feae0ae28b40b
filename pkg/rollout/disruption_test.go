package rollout_test

import (
	"errors"
	"maps"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/laminate-project/laminate/pkg/rollout"
)

var errPodsForbidden = errors.New("pods are forbidden")

// podServer serves, for each budget by name, one pod to a page. Pod i is on the i-th node named.
type podServer struct {
	nodes    map[string][]string
	requests int
}

func (s *podServer) list(query rollout.PodQuery) (*corev1.PodList, error) {
	s.requests++
	nodes := s.nodes[query.Budget.Name]
	if nodes == nil {
		return nil, errPodsForbidden
	}
	if query.Limit == 0 || query.Selector.String() != "app="+query.Budget.Name {
		return nil, errors.New("the query is not for a page of the budget's pods")
	}
	i, _ := strconv.Atoi(query.Continue) // the first page has no token
	page := &corev1.PodList{Items: []corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: query.Budget.Name + "-" + strconv.Itoa(i)},
		Spec:       corev1.PodSpec{NodeName: nodes[i]},
	}}}
	if i+1 < len(nodes) {
		page.Continue = strconv.Itoa(i + 1)
	}
	return page, nil
}

func exhaustedBudgets(version string, names ...string) (budgets []policyv1.PodDisruptionBudget) {
	for _, name := range names {
		budget := policyv1.PodDisruptionBudget{}
		budget.ObjectMeta = metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: version}
		budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
		budgets = append(budgets, budget)
	}
	return budgets
}

func expectBlockingPods(t *testing.T, blockers map[string]*rollout.Blocker, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for node, blocker := range blockers {
		got[node] = blocker.Pod
	}
	if !maps.Equal(got, want) {
		t.Errorf("the pods in the way are %v, want %v", got, want)
	}
}

func TestBlockerFinderNamesTheFirstPodOfAllPages(t *testing.T) {
	server := &podServer{nodes: map[string][]string{"db": {"a", "a", "b"}}}
	var finder rollout.BlockerFinder
	blockers, err := finder.Find(exhaustedBudgets("1", "db"), time.Unix(0, 0), server.list)
	if err != nil {
		t.Fatal(err)
	}
	expectBlockingPods(t, blockers, map[string]string{"a": "shop/db-0", "b": "shop/db-2"})
}

func TestBlockerFinderListsAgainOnlyAfterAChangeOrTheLifetime(t *testing.T) {
	for _, c := range []struct {
		name, version string
		later         time.Duration
		wantRequests  int
	}{
		{"unchanged", "1", 19 * time.Second, 1},
		{"expired", "1", 21 * time.Second, 2},
		{"changed", "2", time.Second, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := &podServer{nodes: map[string][]string{"db": {"a"}}}
			start := time.Unix(0, 0)
			var finder rollout.BlockerFinder
			if _, err := finder.Find(exhaustedBudgets("1", "db"), start, server.list); err != nil {
				t.Fatal(err)
			}
			blockers, err := finder.Find(exhaustedBudgets(c.version, "db"), start.Add(c.later), server.list)
			if err != nil || server.requests != c.wantRequests {
				t.Errorf("got %v after %d requests, want %d", err, server.requests, c.wantRequests)
			}
			expectBlockingPods(t, blockers, map[string]string{"a": "shop/db-0"})
		})
	}
}

func TestBlockerFinderGoesOnAfterAFailureAndDoesNotRememberIt(t *testing.T) {
	server := &podServer{nodes: map[string][]string{"web": {"b"}}}
	var finder rollout.BlockerFinder
	blockers, err := finder.Find(exhaustedBudgets("1", "db", "web"), time.Unix(0, 0), server.list)
	if !errors.Is(err, errPodsForbidden) {
		t.Errorf("the error is %v", err)
	}
	expectBlockingPods(t, blockers, map[string]string{"b": "shop/web-0"})

	server.nodes["db"] = []string{"a"}
	blockers, err = finder.Find(exhaustedBudgets("1", "db", "web"), time.Unix(1, 0), server.list)
	if err != nil {
		t.Fatal(err)
	}
	expectBlockingPods(t, blockers, map[string]string{"a": "shop/db-0", "b": "shop/web-0"})
}
