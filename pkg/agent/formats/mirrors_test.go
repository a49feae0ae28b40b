package formats_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/laminate-project/laminate/pkg/agent/formats"
)

const generatedRegistries = `[[registry]]
prefix = "s.test/team"
location = "s.test/team"
[[registry.mirror]]
location = "m.test/s"
pull-from-mirror = "tag-only"
`

const ourMirror = "map[location:m.test/s pull-from-mirror:tag-only]"

// hostRegistries have what they add to the table for s.test/team, if anything.
var hostRegistries = map[string]struct{ file, want string }{
	"another registry": {file: "[[registry]]\nlocation = 's.test/teams'\nblocked = true"},
	"a narrower table": {file: "[[registry]]\nlocation = 's.test/team/app'\nblocked = true"},
	"only defaults":    {file: "[[registry]]\nlocation = 's.test'\nblocked = false\ninsecure = false"},
	"the same prefix, as Windows saves it": {"\ufeff[[Registry]]\r\nLocation = 's.test/team/'\r\nBlocked = true",
		"blocked:true location:s.test/team mirror:[" + ourMirror + "]"},
	"a wildcard": {"[[registry]]\nprefix = '*.test'\ninsecure = true",
		"insecure:true location:s.test/team mirror:[map[insecure:true location:m.test/s pull-from-mirror:tag-only]]"},
	"the first format": {"[registries.block]\nregistries = ['s.test']\n[registries.insecure]\nregistries = ['s.test']",
		"blocked:true insecure:true location:s.test/team mirror:[" + ourMirror + "]"},
	"only the closest counts": {
		"[[registry]]\nprefix = '*.test'\nblocked = true\n" +
			"[[registry]]\nprefix = 's.test/team'\nlocation = 'r.test/s/team'",
		"location:r.test/s/team mirror:[" + ourMirror + "]",
	},
	"a redirect": {
		"[[registry]]\nprefix = 's.test'\nlocation = 'r.test/s'",
		"location:r.test/s/team mirror:[" + ourMirror + "]",
	},
	"mirrors": {
		"[[registry]]\nlocation = 's.test'\nmirror-by-digest-only = true\n" +
			"mirror = [{location = 'own.test', insecure = true}]",
		"location:s.test/team mirror:[" + ourMirror + "" +
			" map[insecure:true location:own.test/team pull-from-mirror:digest-only]]",
	},
}

func carried(own []byte) (formats.TOML, error) {
	tables, err := formats.ParseRegistries(own)
	if err != nil {
		return nil, err
	}
	generated, _ := formats.ParseRegistries([]byte(generatedRegistries))
	file, err := generated.Over(tables)
	if err != nil {
		return nil, err
	}
	tables, err = formats.ParseRegistries(file)
	return tables["s.test/team"], err
}

func TestGeneratedRegistriesHideNothing(t *testing.T) {
	for name, c := range hostRegistries {
		want := "map[]"
		if c.want != "" {
			want = "map[" + c.want + " prefix:s.test/team]"
		}
		if table, err := carried([]byte(c.file)); fmt.Sprint(table) != want || err != nil {
			t.Errorf("%s:\n got: %v, %v\nwant: %s", name, table, err, want)
		}
	}
}

func FuzzRegistries(f *testing.F) {
	for _, c := range hostRegistries {
		f.Add([]byte(c.file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		own, err := formats.ParseRegistries(data)
		if err != nil {
			return
		}
		table, err := carried(data)
		if err != nil {
			t.Fatal(err)
		}
		mirrors := fmt.Sprint(table["mirror"])
		if table != nil && !strings.Contains(mirrors, "location:m.test/s pull-from-mirror:tag-only") {
			t.Fatalf("our mirror was lost from %v", table)
		}
		for _, prefix := range []string{"s.test/team", "*.test", "s.test"} {
			if hidden := own[prefix]; hidden != nil {
				lost := func(key string) bool { return hidden[key] == true && table[key] != true }
				if lost("blocked") || lost("insecure") {
					t.Fatalf("%v became %v", hidden, table)
				}
				return
			}
		}
	})
}

func FuzzHostsFiles(f *testing.F) {
	f.Add([]byte("\ufeffserver = 'http://s.test'\r\nca = ['a.pem']\r\n" +
		"[host.'https://a.test']\r\nskip_verify = true\r\n[host.'https://a.test'.header]\r\nk = ['v']"))
	f.Add([]byte("host = {'https://m.test' = {capabilities = ['resolve']}, b = {client = [['c', 'k']]}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		own, err := formats.ParseHosts(data, "/d")
		if err != nil {
			return
		}
		generated, _ := formats.ParseHosts([]byte("[host.'https://m.test']\ncapabilities = ['pull']"), "/d")
		file, err := generated.Over("s.test", func(registry string) formats.Hosts {
			if registry != "s.test" {
				return formats.Hosts{}
			}
			return own
		}).Marshal()
		if err != nil {
			t.Fatal(err)
		}
		merged, err := formats.ParseHosts(file, "/d")
		if err != nil || !strings.HasSuffix(merged.Mirrors[0].URL, "://m.test") {
			t.Fatalf("%v, or our mirror is not first, in\n%s", err, file)
		}
		same := func(a, b formats.Endpoint) bool {
			return a.URL == b.URL && maps.Equal(a.Settings.Leaves(), b.Settings.Leaves())
		}
		others := func(list []formats.Endpoint) []formats.Endpoint {
			return slices.DeleteFunc(slices.Clone(list), func(e formats.Endpoint) bool {
				return e.URL == merged.Mirrors[0].URL
			})
		}
		settings, _ := formats.ParseTOML(data)
		keepsMirrors := slices.EqualFunc(others(own.Mirrors), others(merged.Mirrors), same)
		if !same(own.Server, merged.Server) || !keepsMirrors || len(own.Mirrors) != len(settings.Table("host")) {
			t.Fatalf("%q became\n%s", data, file)
		}
	})
}
