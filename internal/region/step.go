package region

import (
	"context"
	"errors"

	"replicator/transport"
)

// Part is one of the things that Run does side by side.
type Part struct {
	Name string
	// Step does a bounded piece of work, if there is any. An error has stopped the region.
	Step func() (worked bool, err error)
}

// Parts lets a simulator take the place of Run, and choose what happens when. Only
// the part named "sagas" yields.
func (r *Region) Parts() []Part {
	parts := []Part{
		{"links", func() (bool, error) { return r.links.Step(), nil }},
		{"writer", r.stepWriter},
		{"fold", r.fold.Step},
		{"sagas", func() (bool, error) { return r.sagas.Step(r.life) }},
		{"salvage", r.salvage.Step},
		{"dedup", r.dir.Index.Step},
		{"state", r.dir.State.Step},
		{"saga state", r.dir.Sagas.Step},
		{"key overlay", func() (bool, error) { return false, r.keys.CatchUp(r.life) }},
		{"key overlay state", r.dir.KeyOverlay.Step},
		{"window overlay", func() (bool, error) { return false, r.windows.CatchUp(r.life) }},
		{"window overlay state", r.dir.WindowOverlay.Step},
		{"versions", r.announce},
		{"maintenance", func() (bool, error) { return false, r.maintainIfDue() }},
	}
	for i, part := range parts {
		parts[i].Step = func() (worked bool, err error) {
			if r.life.Err() == nil {
				worked, err = part.Step()
				if err != nil {
					r.end(err)
				}
			}
			return worked, context.Cause(r.life)
		}
	}
	return parts
}

func (r *Region) stepWriter() (worked bool, err error) {
	select {
	case <-r.links.Introduced():
		return r.writer.Step()
	default:
		return false, nil
	}
}

// Server returns what the peers call.
func (r *Region) Server() transport.Server { return r.links.Server() }

var errKilled = errors.New("it was killed")

// Kill ends a stepped region as a crash would: it writes nothing more. Requests
// that have yielded fail when they go on.
func (r *Region) Kill() {
	r.end(errKilled)
	r.links.Close()
	r.writer.Stop(errKilled)
	r.dir.Abandon(errKilled)
}
