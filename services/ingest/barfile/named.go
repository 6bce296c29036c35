package barfile

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/market"
)

// OpenNamed is Open for bars that go into a lasting store, where those without a symbol would be mixed up.
func OpenNamed(ctx context.Context, locations []string, options Options) (*Set, error) {
	set, err := Open(ctx, locations, options)
	if err != nil {
		return nil, err
	}
	for _, series := range set.Series {
		if series.Symbol == Unnamed {
			set.Close()
			return nil, fmt.Errorf("%s shows no symbol: set --symbol", series.Files[0])
		}
	}
	return set, nil
}

// StoredListing is the series' listing for a store, which must know whether there were bars enough to show its digits.
func (s *Series) StoredListing() market.Listing {
	listing := s.Listing
	listing.Provisional = s.Bars < market.WarmUp
	return listing
}
