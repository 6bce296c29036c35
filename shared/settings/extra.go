package settings

// Extra is what a network sees beside the bars of its series.
type Extra struct{}
