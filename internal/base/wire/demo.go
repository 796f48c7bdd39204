package wire

// Demo is the state of the regions of `demo --keep`.
type Demo struct {
	Regions []DemoRegion `json:"regions"`
}

// DemoRegion is one region of the demo.
type DemoRegion struct {
	Name string `json:"name"`
	// URL is the root of its API and dashboard.
	URL string `json:"url"`
	// Cut is set while it is cut off from the others.
	Cut bool `json:"cut"`
}
