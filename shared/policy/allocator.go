package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Claim is an intent's order to open, on its way through the allocator.
type Claim struct {
	Series    int
	Order     trading.Order
	Strength  float64
	Exclusive bool

	// The allocator sets these. Refusal says why the order must not be placed. Otherwise Order has its final size,
	// and Cut names the limit that made it smaller, if any did.
	Refusal, Cut string

	// lots is the size that is still asked for, and perLot the load of each.
	lots   float64
	perLot trading.Load
	// freed is the load of the series' own closing, which comes before the order.
	freed trading.Load
}

// Allocator stands between any policy and any broker. It shares an account's limits among the orders of one closing
// time by their strength, so that neither the names of the series nor their order decides what is traded.
type Allocator struct {
	books    *trading.Broker
	settings settings.Limits
	// limits lists, for each series, the shared limits that it draws on.
	limits [][]*limit
	// served has the symbols that have an exclusive order at this closing time.
	served map[string]bool
}

// NewAllocator makes the allocator of an account, which it only reads.
func NewAllocator(books *trading.Broker, limits settings.Limits) *Allocator {
	return &Allocator{books: books, settings: limits, limits: sharedLimits(books), served: map[string]bool{}}
}

// Allocate sorts the claims, strongest first, and sizes or refuses each. The exits of this closing time must already
// be placed. exposed lists every series that has a position or an order, and at most mostOrders claims are granted.
func (a *Allocator) Allocate(claims []Claim, exposed []int, equity trading.Money, mostOrders int) {
	for i := range claims {
		claims[i].Refusal = a.check(&claims[i])
	}
	if a.books.HasOldTerms() {
		a.serveInOrder(claims, exposed, equity, mostOrders)
		return
	}
	a.sort(claims)
	a.shortlist(claims, mostOrders)
	if !a.settings.Enforced {
		return
	}
	a.measureRoom(claims, exposed, equity)
	for i := range claims {
		if claims[i].Refusal == "" {
			a.enter(&claims[i], equity)
		}
	}
	for i := range claims {
		if claims[i].Refusal == "" {
			a.grant(&claims[i])
		}
	}
}

// check says why an order could not be placed whatever the limits are, or gives the empty text.
func (a *Allocator) check(c *Claim) string {
	in := &a.books.Instruments[c.Series]
	book := &a.books.Books[c.Series]
	if math.IsNaN(c.Strength) || math.IsInf(c.Strength, 0) {
		c.Strength = 0
		return "not_finite"
	}
	if refusal := a.books.RateRefusal(c.Series); refusal != "" {
		return refusal
	}
	c.Order.Lots = in.Size(in.LotsFloat(c.Order.Lots))
	switch {
	case book.Staying() > 0 && book.Position.Side != c.Order.Side:
		return "position_open"
	case !a.books.StopsFit(c.Series, c.Order, a.books.NextSpread(c.Series, in.Closes(book.Bar.Time))):
		return "stops_in_spread"
	case c.Order.Lots == 0:
		return "under_least_lot"
	}
	if c.Order.Lots == in.Size(in.MaxLots) {
		c.Cut = "max_lots"
	}
	return ""
}

// sort puts the strongest first. Claims that tie take turns at being first, as the account's tickets go by.
func (a *Allocator) sort(claims []Claim) {
	if len(claims) < 2 {
		return
	}
	count := len(a.limits)
	first := int(a.books.Tickets % int64(count))
	turn := func(series int) int { return (series - first + count) % count }
	slices.SortFunc(claims, func(x, y Claim) int {
		if x.Strength != y.Strength {
			return cmp.Compare(y.Strength, x.Strength)
		}
		return cmp.Compare(turn(x.Series), turn(y.Series))
	})
}

// shortlist refuses a symbol's weaker exclusive claims, and all beyond the most orders.
func (a *Allocator) shortlist(claims []Claim, mostOrders int) {
	for i := range claims {
		c := &claims[i]
		symbol := a.books.Instruments[c.Series].Symbol
		switch {
		case c.Refusal != "":
		case c.Exclusive && a.served[symbol]:
			c.Refusal = "position_open"
		case mostOrders <= 0:
			c.Refusal = "order_rate"
		default:
			mostOrders--
			if c.Exclusive && len(claims) > 1 {
				a.served[symbol] = true
			}
		}
	}
	for i := range claims {
		delete(a.served, a.books.Instruments[claims[i].Series].Symbol)
	}
}
