package wire

import "github.com/barcast/barcast/shared/market"

// BarColumns are the columns of Bars, for a row that holds a bar and more.
func BarColumns[T any](bar func(*T) *market.Bar) Schema[T] { return barColumns(bar) }
