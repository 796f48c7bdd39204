package datadir

import (
	"fmt"
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/mesh/membership"
	"replicator/vclock"
)

// The identity has no checksum, so that people can read and correct it. Damage shows
// as a contradiction between it and the other files.
type identityDamage struct{ path, problem string }

const identityRemedy = "put the file back from a copy, or correct it"

func (e *identityDamage) Error() string {
	return fmt.Sprintf("%s is damaged: %s; %s", e.path, e.problem, identityRemedy)
}

func (d *Dir) damagedIdentity(format string, args ...any) error {
	return &identityDamage{d.identityPath(), fmt.Sprintf(format, args...)}
}

// checkCopies refuses an identity under which the files in use, or stranded ones, would be taken for leftovers.
func (d *Dir) checkCopies(id identity) error {
	var present []int
	for _, n := range d.copies() {
		if names, _ := d.fs.List(d.strandedFolder(n)); len(names) > 0 {
			present = append(present, n)
		}
	}
	inUse := Dir{path: d.path, copy: id.Copy}
	// A founder's identity is written before its other files.
	isNew := id.Copy == 0 && len(present) == 0
	if !isNew && !slices.Contains(present, id.Copy) && !exists(inUse.file(stateFile)) {
		return d.damagedIdentity("`copy` is %d, and the sets of files that are there are %v", id.Copy, present)
	}
	unlisted := slices.ContainsFunc(present, func(n int) bool { return n < id.Copy && !slices.Contains(id.Stranded, n) })
	for i, n := range id.Stranded {
		// A stranded journal may have been given up, and deleted by hand.
		misnamed := unlisted && !slices.Contains(present, n)
		if n < 0 || n >= id.Copy || misnamed || i > 0 && n <= id.Stranded[i-1] {
			return d.damagedIdentity("`stranded` is %v and `copy` is %d, and the sets of files that are there are %v", id.Stranded, id.Copy, present)
		}
	}
	return nil
}

// checkOrigin refuses an identity under which the region's writes would never settle. It goes by
// what the journal holds, and by the roster of the fold's checkpoint, which is nil if that is lost.
func (d *Dir) checkOrigin(held vclock.Clock, roster *membership.Roster) error {
	origin := d.id.origin()
	self := member.Of(origin)
	if self.Epoch == 0 && !slices.Contains(d.id.Founders, self.Region) {
		return d.damagedIdentity("its region %s is not among its founders %v", self.Region, d.id.Founders)
	}
	for _, last := range held {
		author := member.Of(last.Origin)
		if author.Epoch == 0 && !slices.Contains(d.id.Founders, author.Region) {
			return d.damagedIdentity("its founders %v lack %s, of which the journal has batches", d.id.Founders, author.Region)
		}
		// A region that has yet to write may be in the journal only as a member that came before.
		isEarlier := author.Epoch < self.Epoch && d.id.Copy > 0
		if author.Region == self.Region && !isEarlier && held.Get(origin) == 0 {
			return d.damagedIdentity("it names the incarnation %d, and the journal was written by %d", origin.Incarnation, last.Origin.Incarnation)
		}
	}
	if roster == nil {
		return nil
	}
	return d.checkAdmitted(self, roster)
}

func (d *Dir) checkAdmitted(self member.Member, roster *membership.Roster) error {
	var founders []string
	admitted := false
	for _, t := range roster.Tenures {
		admitted = admitted || t.Member == self
		if t.Epoch == 0 {
			founders = append(founders, t.Region)
		}
	}
	if !slices.Equal(founders, d.id.Founders) {
		return d.damagedIdentity("its founders are %v, and those of %s are %v", d.id.Founders, stateFile, founders)
	}
	if !admitted {
		return d.damagedIdentity("its incarnation is of epoch %d, in which the mesh did not admit %s", self.Epoch, self.Region)
	}
	return nil
}
