package market

// A Frame is the bars of a run's series that close at one time. A series that is closed, late or missing has none.
type Frame struct {
	Closes int64
	// Nodes are in the run's order of series. There is at least one.
	Nodes []Node
}

// A Node is one series' bar in a Frame.
type Node struct {
	// Series is its place among those of the run, and Seen counts that series' earlier bars.
	Series int
	Seen   int64
	Features
}
