package workflow

import (
	"github.com/google/uuid"

	"replicator/internal/workflow/sagaevent"
)

// Commanded returns the instance that sent the command with the given id, if it is known.
func (d *Driver) Commanded(id uuid.UUID) (ref sagaevent.Ref, known bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.catchUp(); err != nil {
		return ref, false, err
	}
	ref, _, in := d.command(id)
	return ref, in != nil, d.failure()
}
