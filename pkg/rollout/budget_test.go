package rollout

import "testing"

// The nodes that a budget can meet.
var (
	serving       = claim{}
	cordonedByOps = claim{unavailable: true, outOfService: true}
	stranded      = claim{unavailable: true, outOfService: true, midUpdate: true}
	untold        = claim{unavailable: true, hasPlace: true}
	updating      = claim{unavailable: true, outOfService: true, midUpdate: true, hasPlace: true}
)

func budgetOf(maxUnavailable int, nodes ...claim) *budget {
	b := &budget{maxUnavailable: maxUnavailable}
	for _, node := range nodes {
		b.count(node)
	}
	return b
}

func TestWhomABudgetAllows(t *testing.T) {
	for _, c := range []struct {
		name           string
		maxUnavailable int
		others         []claim
		node           claim
		want           bool
	}{
		{"a free place", 1, nil, serving, true},
		{"a second place", 2, []claim{updating}, serving, true},
		{"no place left", 1, []claim{updating}, serving, false},
		{"a place is taken before its node is told", 1, []claim{untold}, serving, false},
		{"a cordon uses up the room", 1, []claim{cordonedByOps}, serving, false},
		{"a cordoned node needs no room", 1, []claim{cordonedByOps}, cordonedByOps, true},
		{"but it needs a place", 1, []claim{updating}, cordonedByOps, false},
		{"even the place of an untold node", 1, []claim{untold}, cordonedByOps, false},
		{"a node keeps its place when the budget shrinks", 1, []claim{updating}, updating, true},
		{"a stranded node goes before an untold one", 1, []claim{untold}, stranded, true},
		{"but not beside an updating one", 1, []claim{updating}, stranded, false},
		{"zero allows no node that serves", 0, nil, serving, false},
		{"nor a stranded one", 0, nil, stranded, false},
	} {
		b := budgetOf(c.maxUnavailable, c.others...)
		b.count(c.node)
		if got := b.allows(c.node); got != c.want {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestHowManyABudgetAdmits(t *testing.T) {
	for _, c := range []struct {
		name           string
		maxUnavailable int
		node           claim
		nodes, want    int
	}{
		{"nodes that serve", 3, serving, 10, 3},
		{"a pool that is all cordoned", 3, cordonedByOps, 10, 3},
		{"a pool that is all stranded", 3, stranded, 10, 3},
		{"a huge budget", 2000, serving, 2000, 500},
	} {
		b := budgetOf(c.maxUnavailable)
		for range c.nodes {
			b.count(c.node)
		}
		admitted := 0
		for admitted < c.nodes && b.allows(c.node) {
			b.spend(c.node)
			admitted++
		}
		if admitted != c.want {
			t.Errorf("%s: %d were admitted, want %d", c.name, admitted, c.want)
		}
	}
}

func TestOnlyNodesThatAreOutOfServiceTakeRoomToTell(t *testing.T) {
	if got := budgetOf(3, serving, untold, updating, cordonedByOps).roomToTell(); got != 1 {
		t.Errorf("there is room for %d, want 1", got)
	}
}

func TestARefusalHasARemedyOnlyIfOthersUseTheBudget(t *testing.T) {
	if remedy := budgetOf(1, updating).refusal().Remedy; remedy != "" {
		t.Errorf("an ordinary wait for a turn has the remedy %q", remedy)
	}
	if budgetOf(1, cordonedByOps).refusal().Remedy == "" {
		t.Error("a wait for a cordoned node has no remedy")
	}
}
