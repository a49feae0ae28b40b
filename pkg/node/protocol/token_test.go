package protocol

import (
	"testing"
	"time"
)

var noon = time.Unix(1803902400, 0)

// Released agents read these bytes, so they never change.
func TestTokensOnTheWire(t *testing.T) {
	if got, want := Token(noon, "42"), "1803902400.42"; got != want {
		t.Errorf("an update's token is %q, want %q", got, want)
	}
	if got, want := (Repair{InARow: 3, Began: noon}).Token("42"), "repair-3.1803902400.42"; got != want {
		t.Errorf("a repair's token is %q, want %q", got, want)
	}
}

func TestReadRepair(t *testing.T) {
	for _, c := range []struct {
		token    string
		isRepair bool
		want     Repair
	}{
		{token: ""},
		{token: "1803902400.42"},
		{token: "repair"},
		{token: "my-repair-1.1803902400"},
		{token: "repair-3.1803902400.42", isRepair: true, want: Repair{InARow: 3, Began: noon}},
		{token: "repair-1.1803902400", isRepair: true, want: Repair{InARow: 1, Began: noon}},
		{token: "repair-by-hand", isRepair: true},
		{token: "repair-3", isRepair: true},
		{token: "repair-0.1803902400.42", isRepair: true},
		{token: "repair--1.1803902400.42", isRepair: true},
	} {
		if got, isRepair := ReadRepair(c.token); got != c.want || isRepair != c.isRepair {
			t.Errorf("%q gives %+v and %v, want %+v and %v", c.token, got, isRepair, c.want, c.isRepair)
		}
	}
}
