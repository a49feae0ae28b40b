// Package ignition makes the Ignition configs of a machine's first boot: the small
// one that it starts with, and the pool's config that the small one points at.
//
// The package is pure: it touches no cluster, disk or clock.
package ignition

import (
	"fmt"
	"mime"
	"strings"

	"github.com/coreos/go-semver/semver"
	"github.com/coreos/ignition/v2/config/v3_0"
	"github.com/coreos/ignition/v2/config/v3_1"
	"github.com/coreos/ignition/v2/config/v3_2"
	"github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_4"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/vcontext/report"
)

const mediaType = "application/vnd.coreos.ignition+json"

// Version is a version of Ignition's spec that can be served.
type Version struct {
	semver.Version
	// parse is Ignition's own parser of that version, or nil for spec 2.
	parse func([]byte) report.Report
}

func parser[T any](parse func([]byte) (T, report.Report, error)) func([]byte) report.Report {
	return func(data []byte) report.Report {
		_, found, _ := parse(data) // an error is in the report too
		return found
	}
}

// versions has the newest first.
var versions = []*Version{
	{semver.Version{Major: 3, Minor: 5}, parser(v3_5.Parse)},
	{semver.Version{Major: 3, Minor: 4}, parser(v3_4.Parse)},
	{semver.Version{Major: 3, Minor: 3}, parser(v3_3.Parse)},
	{semver.Version{Major: 3, Minor: 2}, parser(v3_2.Parse)},
	{semver.Version{Major: 3, Minor: 1}, parser(v3_1.Parse)},
	{semver.Version{Major: 3, Minor: 0}, parser(v3_0.Parse)},
	{semver.Version{Major: 2, Minor: 2}, nil},
}

// Negotiate picks a version from an Accept header. A client names the newest that it
// reads, and reads the earlier ones of the same major version. A client that
// names none, such as curl, gets the newest.
func Negotiate(accept string) (*Version, error) {
	var refused []string
	for entry := range strings.SplitSeq(accept, ",") {
		kind, parameters, _ := mime.ParseMediaType(entry)
		text, named := parameters["version"]
		if kind != mediaType || !named {
			continue
		}
		if version := newestFor(text); version != nil {
			return version, nil
		}
		refused = append(refused, text)
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("cannot serve Ignition spec %.32q, only 2.2.0 and 3.0.0 to %s",
			refused[0], versions[0])
	}
	return versions[0], nil
}

// newestFor returns the newest version that a client of the named version reads, or nil.
func newestFor(named string) *Version {
	asked, err := semver.NewVersion(named)
	if err != nil {
		return nil
	}
	for _, version := range versions {
		if version.Major == asked.Major && version.Minor <= asked.Minor {
			return version
		}
	}
	return nil
}
