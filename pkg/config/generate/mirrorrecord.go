package generate

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	mcv1 "github.com/laminate-project/laminate/pkg/apis/machineconfiguration/v1"
	"github.com/laminate-project/laminate/pkg/config/kinds/mirror"
	"github.com/laminate-project/laminate/pkg/config/rendered"
)

// A record is the value of mcv1.MirrorSetsAnnotation: a data URL of gzipped JSON with
// the rules of each set that went into the object. The record is stored in the same write
// as the files, so each set's last good rules outlive a restart of the controller.

type recordedSet struct {
	mirror.Set
	// Lost says that the set's CRD was last seen missing.
	Lost bool `json:"lost,omitempty"`
}

// maxRecord leaves room in the 256 KiB that an object's annotations may hold.
const maxRecord = 240 << 10

func encodeRecord(sets []recordedSet) (string, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := json.NewEncoder(writer).Encode(sets); err != nil {
		return "", err
	}
	if err := writer.Close(); err != nil {
		return "", err
	}
	record := rendered.DataURL(packed.Bytes())
	if len(record) > maxRecord {
		return "", errors.New("their rules do not fit an annotation even when compressed")
	}
	return record, nil
}

// decodeRecord returns nothing for a record that an edit has spoilt.
func decodeRecord(record string) (sets []recordedSet) {
	data, err := new(rendered.Reader).Read(ign.Resource{Source: &record, Compression: ptr.To("gzip")})
	if err != nil {
		return nil
	}
	if err := json.Unmarshal(data, &sets); err != nil {
		return nil
	}
	return sets
}

// isFromMirrorSets tells Laminate's own object from another's of the same name.
func isFromMirrorSets(object *mcv1.MachineConfig) bool {
	_, recorded := object.Annotations[mcv1.MirrorSetsAnnotation]
	return recorded || object.Annotations[mcv1.SourceAnnotation] == mirrorSource
}
