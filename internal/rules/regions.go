package rules

import (
	"encoding/json"
	"maps"
	"slices"

	"replicator/conflict"
)

// RegionsIn returns the regions that a Canonical document names, sorted.
func RegionsIn(canonical []byte) (regions []string) {
	var doc document
	_ = json.Unmarshal(canonical, &doc) // what a newer program added is passed over
	for _, name := range slices.Sorted(maps.Keys(doc.Streams)) {
		if c := doc.Streams[name].Conflicts; c != nil && c.Policy == conflict.RegionPriority {
			regions = append(regions, c.Order...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(doc.Sagas)) {
		for _, step := range doc.Sagas[name].Steps {
			if step.Region != "" {
				regions = append(regions, step.Region)
			}
		}
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

// Nameable returns Options.Members for a client, which knows only the present members. A
// removed region has an heir, so the rules in force may go on naming it.
func Nameable(members []string, inForce []byte) []string {
	regions := slices.Concat(members, RegionsIn(inForce))
	slices.Sort(regions)
	return slices.Compact(regions)
}
