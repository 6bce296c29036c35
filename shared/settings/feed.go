package settings

// Feed is the series that the ingest service follows.
type Feed struct {
	Feeds    []string `json:"feed" help:"series to take from OANDA, or with --metatrader from that terminal, such as EURUSD:H1,XAUUSD:M5, or from a named feed, as in toy=WAVE:S5"`
	FeedFrom Time     `json:"feed_from" help:"UTC time from which a new series is backfilled (default: 20,000 bars' time ago)"`
}
