package fold

import (
	"encoding/json"
	"fmt"

	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
)

// noteInputs adds the inputs of the rules that have just come into force.
func (r *InForce) noteInputs(state *store.Store) (err error) {
	r.Inputs, err = r.Inputs.With(r.record)
	if err != nil {
		return err
	}
	data, err := json.Marshal(r.Inputs)
	state.Put(keyspace.Inputs.Key(), data)
	return err
}

func (r *InForce) loadInputs(state *store.Store) error {
	if data, found := state.Get(keyspace.Inputs.Key()); found {
		if err := json.Unmarshal(data, &r.Inputs); err != nil {
			return fmt.Errorf("read the inputs of the rules: %w", err)
		}
	}
	return state.Err()
}
