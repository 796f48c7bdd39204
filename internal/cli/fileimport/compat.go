package fileimport

import "replicator/internal/event/rows"

// Mapping is rows.Mapping.
type Mapping = rows.Mapping
