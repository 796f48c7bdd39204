package wire

// Digests holds the digest of each derived stream, by name.
type Digests struct {
	Streams map[string]Digest `json:"streams"`
}
