package update

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/laminate-project/laminate/pkg/agent/desired"
	"github.com/laminate-project/laminate/pkg/agent/disk"
	"github.com/laminate-project/laminate/pkg/agent/store"
	"github.com/laminate-project/laminate/pkg/node/actions"
)

// planWrites adds a write for each path at which a layout differs from what is managed now,
// and for each path to repair. It returns the actions that the writes need beyond the plan.
func (e *Engine) planWrites(p *Prepared, layout desired.Layout, repair []string) (extra []actions.Action, err error) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(layout.Wanted)), maps.Keys(layout.Released))
	for _, name := range sortedSet(names) {
		old, managed := e.state.Paths[name]
		want, wanted := layout.Wanted[name]
		write := store.Write{Path: name, After: layout.Released[name]}
		if wanted {
			write.After = want.Written
			write.Record = &want.Managed
		}
		// Drift stays until the config changes that path, or a repair is asked for.
		unchanged := managed && wanted && sameWritten(old, want) && !slices.Contains(repair, e.Source(name))
		if unchanged && sameRecord(old, want.Managed) {
			continue
		}
		if write.Before, err = e.store.Disk.Read(name); err != nil {
			return nil, err
		}
		if write.Before.Kind == disk.Special {
			return nil, fmt.Errorf("%q has become a %s; remove it", name, disk.Special)
		}
		if unchanged && !old.Shared { // only the record is new
			write.After = write.Before
		}
		p.add(write, want)
		needed, err := e.actionsBeyondPlan(write, old, want.Managed)
		if err != nil {
			return nil, err
		}
		extra = append(extra, needed...)
	}
	return extra, nil
}

func sameWritten(old store.Managed, want desired.Want) bool {
	return old.Written.Same(want.Written) && old.Shared == want.Shared
}

// sameRecord compares all but what was written.
func sameRecord(a, b store.Managed) bool {
	if !a.Original.Same(b.Original) {
		return false
	}
	a.Original, b.Original = disk.Entry{}, disk.Entry{}
	a.Written, b.Written = disk.Entry{}, disk.Entry{}
	return reflect.DeepEqual(a, b)
}

// add also keeps every content that the write, its undo or its record refers to.
func (p *Prepared) add(write store.Write, want desired.Want) {
	p.update.Writes = append(p.update.Writes, write)
	appended := disk.Entry{Sum: want.Appended, Data: want.AppendedText}
	for _, entry := range []disk.Entry{write.Before, write.After, want.Original, want.Written, appended} {
		if entry.Data != nil {
			p.blobs[entry.Sum] = entry.Data
		}
	}
}
