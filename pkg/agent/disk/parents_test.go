package disk

import (
	"fmt"
	"os"
	"sync"
	"testing"
)

func TestAParentThatAnotherMakesMeanwhileIsNoFailure(t *testing.T) {
	d, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	for round := range 30 {
		dir := fmt.Sprint("/", round, "/a/b/c")
		var makers sync.WaitGroup
		for range 4 {
			makers.Go(func() {
				if err := d.makeParents(dir + "/file"); err != nil {
					t.Errorf("%s: %v", dir, err)
				}
			})
		}
		makers.Wait()
		if info, err := os.Stat(d.Outside(dir)); err != nil || !info.IsDir() {
			t.Fatalf("%s is no directory: %v", dir, err)
		}
	}
}
