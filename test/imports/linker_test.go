package imports

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/test/harness"
)

// One lookup of a method by name, as text/template does or a type that embeds reflect.Type
// could, makes the linker keep every method. That adds half to a binary, and several MiB
// to its memory. Linking with -ldflags=-dumpdep shows the cause as ReflectMethod.
func TestTheLinkerDropsUnusedMethods(t *testing.T) {
	for _, name := range []string{"laminate-controller", "laminate-agent"} {
		binary, err := elf.Open(harness.Binary(t, name))
		harness.Must(t, err)
		symbols, err := binary.Symbols()
		harness.Must(t, err)
		harness.Must(t, binary.Close())
		isUnused := func(symbol elf.Symbol) bool { return strings.HasSuffix(symbol.Name, ".SwaggerDoc") }
		if i := slices.IndexFunc(symbols, isUnused); i >= 0 {
			t.Errorf("%s has %s, which nothing calls", name, symbols[i].Name)
		}
	}
}
