package formats

import (
	"bytes"
	"slices"
)

// Unappend takes appended text back out of a file that may have been edited since.
// If the text is no longer in one piece, each of its remaining lines goes, so that
// a revoked SSH key never stays.
func Unappend(data, appended []byte) []byte {
	if at := bytes.LastIndex(data, appended); at >= 0 {
		before, after := data[:at], data[at+len(appended):]
		switch {
		case at == 0 || len(after) == 0 || data[at-1] == '\n':
			return slices.Concat(before, after)
		case appended[0] == '\n' && appended[len(appended)-1] == '\n': // it finished the host's last line
			return slices.Concat(before, []byte("\n"), after)
		}
	}
	pending := map[string]int{}
	for line := range bytes.Lines(appended) {
		pending[string(bytes.TrimSpace(line))]++
	}
	delete(pending, "")
	lines := slices.Collect(bytes.Lines(data))
	for i, line := range slices.Backward(lines) {
		if key := string(bytes.TrimSpace(line)); pending[key] > 0 {
			pending[key]--
			lines[i] = nil
		}
	}
	return slices.Concat(lines...)
}
