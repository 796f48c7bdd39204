package wire

// Caller tells the holder of a token what it may do.
type Caller struct {
	// Name is empty on a node without tokens.
	Name string `json:"name"`
	// Role is "read", "write" or "admin".
	Role string `json:"role"`
	// Streams is absent for a token that has every stream.
	Streams []string `json:"streams,omitempty"`
}
