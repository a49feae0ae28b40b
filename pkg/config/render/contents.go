package render

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"reflect"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/laminate-project/laminate/pkg/config/rendered"
	"github.com/laminate-project/laminate/pkg/input/finding"
)

// expandInline turns contents.inline, which is not Ignition's, into a data URL.
func (c *Content) expandInline(value any, want reflect.Type, at *field.Path) any {
	resource, _ := value.(map[string]any)
	inline, present := resource["inline"]
	if !present || !isResource(want) {
		return value
	}
	delete(resource, "inline")
	text, isText := inline.(string)
	switch {
	case inline == nil:
	case !isText:
		c.Findings.Errorf(at.Child("inline"), "must be a string; start it with | or put it in quotes")
	case resource["source"] != nil:
		c.Findings.Errorf(at.Child("inline"), "set either inline or source, not both")
	case resource["compression"] != nil && resource["compression"] != "":
		c.Findings.Errorf(at.Child("compression"), "inline contents are plain text; remove compression")
	default:
		resource["source"] = rendered.DataURL([]byte(text))
	}
	return resource
}

// isResource goes by name, since each Ignition version has its own type for a file's contents.
func isResource(of reflect.Type) bool {
	return of.Name() == "Resource" || of.Name() == "FileContents"
}

// readFiles decodes the files of c.ignition into c.files.
func (c *Content) readFiles() {
	reader := resourceReader{findings: &c.Findings}
	c.files = make([]layerFile, 0, len(c.ignition.Storage.Files))
	for i := range c.ignition.Storage.Files {
		entry := &c.ignition.Storage.Files[i]
		at := storagePath.Child("files").Index(i)
		file := rendered.File{Node: entry.Node, Mode: entry.Mode}
		file.Contents = reader.take(&entry.Contents, at.Child("contents"))
		for j := range entry.Append {
			if data := reader.take(&entry.Append[j], at.Child("append").Index(j)); data != nil {
				file.Append = append(file.Append, data)
			}
		}
		c.files = append(c.files, layerFile{File: file})
		c.size += fileSize(file)
	}
}

// resourceReader decodes the contents of one layer's files, and reports what is wrong with them.
type resourceReader struct {
	reader   rendered.Reader
	findings *finding.List
	// tooLarge keeps the layer's size from being reported again for each later file.
	tooLarge bool
}

// take returns the bytes of a resource, or nil if the resource has no source or a bad one.
// It empties the source, so that Ignition's validation does not decode the bytes again.
func (r *resourceReader) take(resource *ign.Resource, at *field.Path) []byte {
	if resource.Source == nil {
		return nil
	}
	if len(resource.HTTPHeaders) > 0 {
		r.findings.Errorf(at.Child("httpHeaders"), "have no use with a data: URL; remove them")
		resource.HTTPHeaders = nil
	}
	data, err := r.reader.Read(*resource)
	resource.Source = new("")
	switch {
	case err != nil && !r.tooLarge:
		r.findings.Errorf(at.Child("source"), "%v", err)
		r.tooLarge = errors.Is(err, rendered.ErrTooLarge)
	case err == nil && !matchesHash(data, resource.Verification):
		r.findings.Errorf(at.Child("verification", "hash"),
			"does not match the contents; correct or remove it")
	}
	return data
}

// matchesHash leaves a malformed hash to Ignition's validation.
func matchesHash(data []byte, verification ign.Verification) bool {
	switch function, want, _ := verification.HashParts(); function {
	case "sha256":
		sum := sha256.Sum256(data)
		return strings.EqualFold(hex.EncodeToString(sum[:]), want)
	case "sha512":
		sum := sha512.Sum512(data)
		return strings.EqualFold(hex.EncodeToString(sum[:]), want)
	}
	return true
}
