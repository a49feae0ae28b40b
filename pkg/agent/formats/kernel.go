package formats

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/laminate-project/laminate/templates"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_.,:=/@+%-]+$`)

// GRUBDefaults returns a file for /etc/default/grub.d that adds kernel arguments.
// Each passes through a shell and then GRUB's own language, and is quoted for both.
func GRUBDefaults(arguments []string) ([]byte, error) {
	var words []string
	for _, argument := range arguments {
		if strings.ContainsAny(argument, "'\\\t\n\r\x00") {
			return nil, errors.New("GRUB cannot pass on a kernel argument with " +
				"a single quote, a backslash, a tab or a line break")
		}
		// GRUB puts double quotes back around a word with spaces.
		word := strings.ReplaceAll(argument, `"`, "")
		if !plainWord.MatchString(word) {
			word = "'" + word + "'"
		}
		words = append(words, word)
	}
	return fmt.Appendf(nil, templates.GRUBWiring, shellquote.Join(strings.Join(words, " "))), nil
}

// HasKernelArguments reports whether a command line has the arguments, in order.
func HasKernelArguments(commandLine, arguments []string) bool {
	for _, word := range commandLine {
		if len(arguments) > 0 && strings.ReplaceAll(word, `"`, "") == strings.ReplaceAll(arguments[0], `"`, "") {
			arguments = arguments[1:]
		}
	}
	return len(arguments) == 0
}

// grubbyWord has nothing that a shell or sed would act on: grubby splits its arguments at
// spaces, expands globs in them, and puts all before the last = into a sed expression.
var grubbyWord = regexp.MustCompile(`^[A-Za-z0-9_.,:=@-]+$|^[A-Za-z0-9_.,:=@-]+=[^\s'\\$&*?\[=]*$`)

// CheckForGrubby refuses arguments that grubby would mangle. One that breaks its sed
// expression leaves the boot entry with no arguments at all.
func CheckForGrubby(arguments []string) error {
	for i, argument := range arguments {
		if !grubbyWord.MatchString(argument) {
			return fmt.Errorf("grubby cannot pass on kernel argument %d, which has a space, "+
				"one of ' \\ $ & * ? [ or, before its last =, other punctuation such as /", i+1)
		}
	}
	return nil
}
