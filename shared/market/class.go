package market

import (
	"fmt"
	"slices"
)

// Class is a kind of instrument. It decides the terms on which a symbol trades, unless the settings give others.
type Class string

// The classes.
const (
	CurrencyPair Class = "currency"
	Metal        Class = "metal"
	Coin         Class = "coin"
	Share        Class = "share"
	Index        Class = "index"
	Future       Class = "future"
)

// Classes lists them all.
var Classes = []Class{CurrencyPair, Metal, Coin, Share, Index, Future}

// UnmarshalText refuses a name that is not a class. The empty text is no class, as in results of format 1.
func (c *Class) UnmarshalText(text []byte) error {
	*c = Class(text)
	if *c != "" && !slices.Contains(Classes, *c) {
		return fmt.Errorf("%q is not one of currency, metal, coin, share, index, future", text)
	}
	return nil
}
