package rendered

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"
)

// MaxContents is the most bytes that the files of one layer, or of one rendered
// config, may hold once they are decoded and decompressed.
const MaxContents = 16 << 20

// ErrTooLarge reports contents past MaxContents.
var ErrTooLarge = fmt.Errorf(
	"the files of one config may hold at most %d MiB once decompressed; ship large files in an image",
	MaxContents>>20)

// Reader decodes the contents of one config's files, within MaxContents in all.
type Reader struct{ used int }

// Read returns the bytes of a resource with a data URL, never nil.
func (r *Reader) Read(resource ign.Resource) ([]byte, error) {
	if r.used > MaxContents {
		return nil, ErrTooLarge
	}
	data, err := decodeDataURL(ptr.Deref(resource.Source, ""))
	if err != nil {
		return nil, err
	}
	if isGzipped(resource) {
		return r.gunzip(data)
	}
	if err := r.count(len(data)); err != nil {
		return nil, err
	}
	return data, nil
}

func (r *Reader) count(size int) error {
	r.used += size
	if r.used > MaxContents {
		return ErrTooLarge
	}
	return nil
}

// gunzip decompresses twice: first to measure the contents, and then into a buffer of just their
// size. So contents past the limit take no memory. A buffer that grew as it filled would take
// several times the size, and 60 layers of 16 MiB could then not be refused within 512 MiB.
func (r *Reader) gunzip(data []byte) ([]byte, error) {
	const notGzip = "compression is gzip, but the contents are not: %w"
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf(notGzip, err)
	}
	room := int64(MaxContents - r.used)
	size, err := io.Copy(io.Discard, io.LimitReader(reader, room+1))
	if err := r.count(int(size)); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf(notGzip, err)
	}
	if err := reader.Reset(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	contents := make([]byte, size)
	_, err = io.ReadFull(reader, contents)
	return contents, err
}

func isGzipped(resource ign.Resource) bool {
	return ptr.Deref(resource.Compression, "") == "gzip" && ptr.Deref(resource.Source, "") != ""
}

// dataHeader is all that comes before the contents. The pattern is strict, since a near miss
// such as "data:base64," would otherwise write the base64 itself to the nodes.
var dataHeader = regexp.MustCompile(`^data:(?:` + mediaType + `)?(?:;` + parameter + `)*(;base64)?,`)

const (
	token        = `[^\x00- ()<>@,;:\\"/\[\]?=]`
	quotedString = `"(?:[^"\\]|\\.)*"`
	mediaType    = token + `+/` + token + `*`
	parameter    = token + `+=(?:` + token + `+|` + quotedString + `)`
)

// decodeDataURL stands in for Ignition's data URL library, whose lexer takes a
// goroutine per URL, leaks the goroutine on bad input and quotes the contents in errors.
// A fuzz test checks that this function and the library agree.
func decodeDataURL(source string) ([]byte, error) {
	if source == "" { // Ignition's other spelling of an empty file
		return []byte{}, nil
	}
	if !strings.HasPrefix(source, "data:") {
		return nil, errors.New("only data: URLs are supported, " +
			"since the name of a rendered config covers its contents; put the text in contents.inline")
	}
	const longestHeader = 1024
	header := dataHeader.FindStringSubmatch(source[:min(len(source), longestHeader)])
	if header == nil {
		return nil, errors.New(`a data: URL must start like "data:," or "data:text/plain;charset=utf-8;base64,"`)
	}
	payload, err := url.PathUnescape(source[len(header[0]):])
	if err != nil {
		return nil, errors.New("a % in a data: URL must start an escape; " +
			"write it as %25, or put the text in contents.inline")
	}
	if header[1] == "" {
		return append([]byte{}, payload...), nil
	}
	// YAML folds wrapped base64 into one line with spaces.
	return base64.StdEncoding.DecodeString(strings.ReplaceAll(payload, " ", ""))
}

// DataURL returns the canonical data URL of some bytes.
func DataURL(data []byte) string {
	return "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString(data)
}

// Plain returns a resource that holds the bytes as they are.
func Plain(data []byte) ign.Resource { return ign.Resource{Source: ptr.To(DataURL(data))} }

// gzipWriters are kept because each takes about a megabyte.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Compressed returns a resource that holds the bytes gzipped, if that is shorter.
func Compressed(data []byte) ign.Resource {
	const leastGzipped = 20
	if len(data) <= leastGzipped {
		return Plain(data)
	}
	var packed bytes.Buffer
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	writer.Reset(&packed)
	_, _ = writer.Write(data) // a bytes.Buffer cannot fail
	_ = writer.Close()
	if packed.Len() >= len(data) {
		return Plain(data)
	}
	resource := Plain(packed.Bytes())
	resource.Compression = ptr.To("gzip")
	return resource
}
