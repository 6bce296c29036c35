package settings

// Extra is what a network sees beside the bars of its series.
type Extra struct{}

// Channels names the values that the outside inputs add to each row of features, in order.
func (e Extra) Channels() []string { return nil }
