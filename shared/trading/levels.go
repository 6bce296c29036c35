package trading

// A stop and a target are an order's levels. A level of zero is none.

// AtPrices is the Detail of an order to open whose levels are prices, and not distances from the fill.
const AtPrices = "prices"

// Level is the price that lies a distance from another, upwards for Buy and downwards for Sell. It is none if the
// distance is.
func Level(from Price, direction Side, distance Price) Price {
	if distance == 0 {
		return 0
	}
	return from + Price(direction)*distance
}

// distanceTo is the inverse of Level. It is negative for a level that the price has reached or passed.
func distanceTo(from Price, direction Side, level Price) Price {
	if level == 0 {
		return 0
	}
	if level == from {
		return -1
	}
	return Price(direction) * (level - from)
}

// Relative is the order with its levels as distances, for a fill at the series' latest price that pays a spread.
func (b *Broker) Relative(series int, order Order, spread Price) Order {
	if !order.Fixed {
		return order
	}
	fill := b.Books[series].Bid
	if order.Side == Buy {
		fill += spread
	}
	order.Fixed = false
	order.Stop = distanceTo(fill, -order.Side, order.Stop)
	order.Target = distanceTo(fill, order.Side, order.Target)
	return order
}

// fixedLevelsFit is StopsFit for an order whose levels are prices.
func (b *Broker) fixedLevelsFit(series int, order Order, spread Price) bool {
	least := b.LeastStop(series, spread)
	order = b.Relative(series, order, spread)
	return (order.Stop == 0 || order.Stop > least) && (order.Target == 0 || order.Target > least)
}
