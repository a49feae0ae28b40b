package generate

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
)

// A rank is a place in a kind's sequence. Its suffix is "" for 0, the digit for
// 1 to 9, and from there 9 and five digits, so that names sort as ranks do.
const (
	noRank   = -1
	lastRank = 99999
)

// Suffix returns the suffix of a rank.
func Suffix(rank int) string {
	switch {
	case rank == 0:
		return ""
	case rank < 10:
		return strconv.Itoa(rank)
	}
	return strconv.Itoa(900000 + rank)
}

// rankOf returns the rank of a suffix, or noRank if it is not in the sequence.
func rankOf(suffix string) int {
	if rank := intendedRank(suffix); rank != noRank && Suffix(rank) == suffix {
		return rank
	}
	return noRank
}

// intendedRank also reads spellings such as 10 and 01.
func intendedRank(suffix string) int {
	if suffix == "" {
		return 0
	}
	number, err := strconv.Atoi(suffix)
	if number >= 900000 {
		number -= 900000
	}
	if err != nil || number < 0 || number > lastRank {
		return noRank
	}
	return number
}

func suffixAdvice(suffix string) string {
	const sequence = `the sequence is "", "1" to "9", then "900010", "900011" and so on`
	if rank := intendedRank(suffix); rank != noRank {
		return fmt.Sprintf("write %q; %s", Suffix(rank), sequence)
	}
	return sequence
}

// Name returns the name of the object generated for a pool.
func (k *Kind) Name(pool, suffix string) string {
	name := "99-" + pool + "-generated-" + k.Descriptor.Slug
	if suffix != "" {
		name += "-" + suffix
	}
	return name
}

// parse takes apart the name of a generated object, or its finalizer.
func (k *Kind) parse(name string) (pool, suffix string, ok bool) {
	rest, ok := strings.CutPrefix(name, "99-")
	if !ok {
		return "", "", false
	}
	if cut := strings.LastIndexByte(rest, '-'); cut >= 0 && isDigits(rest[cut+1:]) {
		suffix = rest[cut+1:]
		rest = rest[:cut]
	}
	rest, isKind := strings.CutSuffix(rest, k.Descriptor.Slug)
	pool, isGenerated := strings.CutSuffix(rest, "-generated-")
	return pool, suffix, isKind && isGenerated && pool != ""
}

func isDigits(text string) bool {
	return text != "" && strings.TrimLeft(text, "0123456789") == ""
}

// RankAboveName returns the first rank above the one in a name, or 0 if it has none.
func (k *Kind) RankAboveName(name string) int {
	if _, suffix, ok := k.parse(name); ok {
		return rankOf(suffix) + 1
	}
	return 0
}

// finalizer is the name of a generated object. Past the limit for a finalizer the
// pool's part is cut and hashed, so that the kind and suffix can still be read.
func (k *Kind) finalizer(name string) string {
	const longest, hashLength = 63, len("-0123abcd")
	if len(name) <= longest {
		return name
	}
	pool, suffix, _ := k.parse(name)
	sum := sha256.Sum256([]byte(pool))
	keep := max(0, len(pool)-(len(name)-longest)-hashLength)
	return k.Name(fmt.Sprintf("%s-%x", pool[:keep], sum[:4]), suffix)
}

// RankAbove returns the first rank above those that a CR of this kind records.
func (k *Kind) RankAbove(config metav1.Object) (rank int) {
	if suffix, recorded := config.GetAnnotations()[mcv1.SuffixAnnotation]; recorded {
		rank = rankOf(suffix) + 1
	}
	for _, finalizer := range config.GetFinalizers() {
		rank = max(rank, k.RankAboveName(finalizer))
	}
	return rank
}

func (k *Kind) rankAboveAll(objects []*Object) (rank int) {
	for _, object := range objects {
		rank = max(rank, k.RankAboveName(object.Name))
	}
	return rank
}

// Generates reports whether a name is that of an object of this kind.
func (k *Kind) Generates(name string) bool {
	_, _, ok := k.parse(name)
	return ok
}

// IsGeneratedName reports whether any kind generates a name.
func IsGeneratedName(name string) bool {
	return slices.ContainsFunc(AllKinds, func(kind *Kind) bool { return kind.Generates(name) })
}

// MayWant judges by its metadata alone whether a CR could ask for the object of a name.
func (k *Kind) MayWant(config metav1.Object, name string) bool {
	_, suffix, ok := k.parse(name)
	if !ok {
		return false
	}
	recorded, isRecorded := config.GetAnnotations()[mcv1.SuffixAnnotation]
	hasSuffix := isRecorded && recorded == suffix
	return k.Combined || hasSuffix || slices.Contains(config.GetFinalizers(), k.finalizer(name))
}
