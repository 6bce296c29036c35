package signals

import "github.com/barcast/barcast/shared/external"

// These have moved to package external.
type (
	Audit = external.Audit
	File  = external.File
	Bars  = external.Bars
)

// These have moved to package external.
var (
	LoadAudit = external.LoadAudit
	LoadBars  = external.LoadBars
)
