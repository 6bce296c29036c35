package metrics

// The metrics of a live account's feed.
var (
	BarAge = gauge("bar_age_seconds",
		"Seconds of open market since the last bar closed, in the series of an account that has waited longest.")
	StaleSeries = gauge("stale_series", "Series of an account that have missed a bar while their markets were open.")
)
