package formats

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/laminate-project/laminate/templates"
)

// Environment returns the contents of the files that a path or a glob names, in order.
type Environment func(pattern string) [][]byte

// specifiers has those that are the same for every system service. The others stay as written.
var specifiers = strings.NewReplacer(
	"%%", "%",
	"%C", "/var/cache",
	"%E", "/etc",
	"%L", "/var/log",
	"%S", "/var/lib",
	"%t", "/run",
)

// variableInWord leaves out $NAME, which systemd expands only as a whole word.
var variableInWord = regexp.MustCompile(`\$\$|\$\{[^}]*\}`)

// Args works out a service's command line, with the program first.
func (u Unit) Args(environment Environment) (args []string) {
	line := u.execStart()
	words := commandLine.split(strings.TrimLeft(line, "-@:+!"))
	prefixes := line[:len(line)-len(strings.TrimLeft(line, "-@:+!"))]
	if strings.Contains(prefixes, "@") && len(words) > 1 {
		words = slices.Delete(words, 1, 2) // only the name that the program sees
	}
	variables := u.variables(environment)
	for _, word := range words {
		word = specifiers.Replace(word)
		switch {
		case strings.Contains(prefixes, ":"):
			args = append(args, word)
		case strings.HasPrefix(word, "$") && !strings.HasPrefix(word, "${") && !strings.HasPrefix(word, "$$"):
			args = append(args, variableValue.split(variables[word[1:]])...)
		default:
			args = append(args, variableInWord.ReplaceAllStringFunc(word, func(reference string) string {
				if reference == "$$" {
					return "$"
				}
				return variables[reference[2:len(reference)-1]]
			}))
		}
	}
	return args
}

func (u Unit) execStart() string {
	if lines := u.values("Service", "ExecStart"); len(lines) > 0 {
		return lines[len(lines)-1]
	}
	return ""
}

// inline returns the unit's own variables, with their specifiers as written.
func (u Unit) inline() map[string]string {
	variables := map[string]string{}
	for _, line := range u.values("Service", "Environment") {
		for _, word := range assignments.split(line) {
			if name, value, assigns := strings.Cut(word, "="); assigns {
				variables[name] = value
			}
		}
	}
	return variables
}

// variables lets files win over the unit's own, whatever their order.
func (u Unit) variables(environment Environment) map[string]string {
	variables := u.inline()
	for name, value := range variables {
		variables[name] = specifiers.Replace(value)
	}
	for _, pattern := range u.values("Service", "EnvironmentFile") {
		for _, file := range environment(specifiers.Replace(strings.TrimPrefix(pattern, "-"))) {
			parseEnvironment(file, variables)
		}
	}
	unset := commandLine.split(strings.Join(u.values("Service", "UnsetEnvironment"), " "))
	maps.DeleteFunc(variables, func(name, value string) bool {
		return slices.Contains(unset, name) || slices.Contains(unset, name+"="+value)
	})
	return variables
}

var quoteAssignment = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// KubeletDropIn returns a unit drop-in that adds --config-dir to the command, and
// is proven to change nothing else about it.
//
// It extends one of the unit's variables where it can, which leaves later changes of the
// command line and the environment files in force.
func (u Unit) KubeletDropIn(dir, variable string, environment Environment) ([]byte, error) {
	flag := "--config-dir=" + dir
	extended := quoteAssignment.Replace(strings.TrimSpace(u.inline()[variable] + " " + flag))
	before := u.Args(environment)
	for _, settings := range []string{
		`Environment="` + variable + "=" + extended + "\"\n",
		"ExecStart=\nExecStart=" + u.execStart() + " " + flag + "\n",
	} {
		file := []byte(templates.KubeletWiring + settings)
		added, err := ParseUnit(file)
		if err != nil {
			continue
		}
		after := slices.Concat(u, added).Args(environment)
		if at := slices.Index(after, flag); at > 0 && slices.Equal(slices.Concat(after[:at], after[at+1:]), before) {
			return file, nil
		}
	}
	return nil, errors.New("its command line cannot be edited safely; give it a --config-dir by hand")
}
