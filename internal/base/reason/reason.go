// Package reason says why the fold could not use something, as a code with values. Those are what
// digests cover. The sentence is added on delivery, so that mending it cannot split a mesh.
package reason

import (
	"cmp"
	"slices"
	"strings"
)

// Code names a kind of reason. It is stored, and users can depend on it.
type Code string

// wording has the sentence of each code, with {name} for each value.
var wording = map[Code]string{}

// Define gives a code its sentence. It is for package-level variables. A code of semantics 1
// needs it only to read otherwise than it did there.
func Define(code Code, sentence string) Code {
	wording[code] = sentence
	return code
}

// Reason is a code with its values. It is never changed.
type Reason struct {
	Code Code
	// Values has each name followed by its value.
	Values []string
}

// With returns a reason, given each name followed by its value.
func (c Code) With(values ...string) *Reason { return &Reason{c, values} }

// OnSide returns the reason as that of one side of a join.
func (r *Reason) OnSide(side string) *Reason {
	return r.Code.With(append([]string{"side", side}, r.Values...)...)
}

// Error returns the sentence for people.
func (r *Reason) Error() string {
	return r.fill(cmp.Or(wording[r.Code], frozen[r.Code], string(r.Code)))
}

// Key returns a text that identifies the reason, and that no release may change. For a code of
// semantics 1 it is that version's sentence, so a report has the same id before and after the switch.
func (r *Reason) Key() string {
	if sentence, found := frozen[r.Code]; found {
		return r.fill(sentence)
	}
	return strings.Join(append([]string{string(r.Code)}, r.Values...), "\x00")
}

func (r *Reason) fill(sentence string) string {
	var prefix string
	var pairs []string
	for pair := range slices.Chunk(r.Values, 2) {
		if pair[0] == "side" {
			prefix = pair[1] + ": "
		}
		pairs = append(pairs, "{"+pair[0]+"}", pair[1])
	}
	return prefix + strings.NewReplacer(pairs...).Replace(sentence)
}
