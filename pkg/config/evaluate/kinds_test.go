package evaluate

import "testing"

func TestEveryKindIsFiledListedAndNamed(t *testing.T) {
	for name, kind := range ObjectKinds() {
		var objects Objects
		objects.Add(kind.New())
		if all := Converged(objects, nil).Objects.All(); len(all) != 1 || IDOf(all[0]).Kind != name {
			t.Errorf("a %s comes back from Converged and All as %v", name, all)
		}
	}
}
