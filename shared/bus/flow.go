package bus

import (
	"math"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// BurstRows is the size of the messages between a series' own stages, where the series are many. Each message has a
	// fixed cost of about as much as 100 rows.
	BurstRows = 1024
	// mergedRows, over the root of the number of series, is the size of the messages that one reader takes from all the
	// series. It holds one of each, so its memory and the number of messages both grow with that root.
	mergedRows = 8192
	// leastMergedRows bounds the share of that fixed cost. Beyond about a thousand series, the reader's memory
	// therefore grows with their number.
	leastMergedRows = 256
	// heldRows bounds the rows that one stage of a replay has yet to archive, over all its series.
	heldRows = 1 << 18
	// partForecasts bounds a part's rows times their horizons. A part is in memory several times over, while it is
	// stored and while a report reads it.
	partForecasts = 4 * archive.PartRows
)

// Flow is how a stage cuts its output into messages and parts.
type Flow struct {
	settings.Flow
	// PartRows is how many rows the stage lets gather before it archives them.
	PartRows int
	// Frugal is set for a replay of many series. Most of those wait at any moment, and must hold no rows meanwhile.
	Frugal bool
}

// MergedFlow is the flow of a stage whose reader merges all the series.
func (r Run) MergedFlow() Flow {
	flow := Flow{Flow: r.Settings.Flow, PartRows: archive.PartRows}
	if horizons := len(r.Settings.Horizons); horizons*flow.PartRows > partForecasts {
		flow.PartRows = max(partForecasts/horizons, BurstRows)
	}
	rows := int(mergedRows / math.Sqrt(float64(len(r.Series))))
	flow.BatchRows = min(flow.BatchRows, rows)
	if rows < ReusedRows && !r.Follows {
		flow.Frugal = true
		flow.BatchRows = min(r.Settings.BatchRows, max(rows, leastMergedRows))
		flow.PartRows = min(flow.PartRows, max(heldRows/len(r.Series), BurstRows))
	}
	return flow
}

// Flow is the flow of any other stage of a series. In a joint run it is the same, since the inferencer merges them too.
func (r Run) Flow() Flow {
	flow := r.MergedFlow()
	if flow.Frugal && !r.Settings.Joint {
		flow.BatchRows = min(r.Settings.BatchRows, max(flow.BatchRows, BurstRows))
	}
	return flow
}

// AccountFlow is the flow of the ledger, and of its relays. There is one ledger for all the series, and each part of it
// costs a snapshot of them all, so its parts are whole.
func (r Run) AccountFlow() Flow {
	flow := r.Flow()
	flow.PartRows = archive.PartRows
	return flow
}
