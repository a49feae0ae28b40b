package cli

import (
	"testing"

	"github.com/laminate-project/laminate/test/oversized"
)

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	for _, input := range oversized.Inputs {
		t.Run(input.Name, func(t *testing.T) {
			t.Parallel()
			input.Check(t, input.Write(t, t.TempDir()))
		})
	}
}
