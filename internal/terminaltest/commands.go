package terminaltest

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// checkCommands is CheckCommands.
func (a *advisor) checkCommands() {
	for i := range commandFiles {
		path := a.path(commandFile(i))
		found, err := os.ReadFile(path)
		if err != nil {
			return
		}
		a.command = string(found)
		a.step(Found) // A test may hold the advisor here, before it has opened the file.
		read, err := os.ReadFile(path)
		if err != nil {
			return
		}
		a.command = strings.NewReplacer("\r", "", "\n", "").Replace(string(read))
		a.step(Read)
		_ = os.Remove(path) // The advisor goes on either way.
		a.step(Deleted)
		if !a.carryOut(a.command) {
			return
		}
		a.step(Answered)
	}
}

// carryOut is the rest of CheckCommands' loop. It reports whether that goes on.
func (a *advisor) carryOut(text string) bool {
	if !strings.HasPrefix(text, "<:") {
		a.sendError("WRONG_FORMAT_START_IDENTIFIER", "Start identifier not found for command: %s", text)
		return false
	}
	if !strings.HasSuffix(text[2:], ":>") {
		a.sendError("WRONG_FORMAT_END_IDENTIFIER", "End identifier not found for command: %s", text)
		return false
	}
	text = text[2 : len(text)-2]
	parts := strings.Split(text, "|")
	if len(parts) != 3 {
		a.sendError("WRONG_FORMAT_COMMAND", "Wrong format for command: %s", text)
		return false
	}
	id := int32(toInteger(parts[0]))
	name, content := parts[1], parts[2]
	if name != "RESET_COMMAND_IDS" && slices.Contains(a.commandIDs, id) {
		return false
	}
	a.commandIDs = append(a.commandIDs[max(len(a.commandIDs)-999, 0):], id)
	switch name {
	case "OPEN_ORDER":
		a.openOrder(content)
	case "CLOSE_ORDER":
		a.closeOrder(content)
	case "MODIFY_ORDER":
		a.modifyOrder(content)
	case "SUBSCRIBE_SYMBOLS":
		a.subscribeSymbols(content)
	case "SUBSCRIBE_SYMBOLS_BAR_DATA":
		a.subscribeBars(content)
	case "GET_HISTORIC_TRADES":
		a.getHistoricTrades(content)
	case "GET_HISTORIC_DATA":
		a.getHistoricData(content)
	case "RESET_COMMAND_IDS":
		a.commandIDs = nil
	}
	return true
}

var leadingNumber = regexp.MustCompile(`^-?\d+(\.\d*)?`)

// toDouble is StringToDouble, which reads as far as it can, and gives zero if that is nothing.
func toDouble(text string) float64 {
	number, _ := strconv.ParseFloat(leadingNumber.FindString(text), 64)
	return number
}

func toInteger(text string) int64 { return int64(toDouble(text)) }

// normalise is NormalizeDouble.
func normalise(number float64, digits int) float64 {
	return math.Round(number*math.Pow10(digits)) / math.Pow10(digits)
}

// split is StringSplit at commas.
func split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, ",")
}

// symbol has zero for every term of a symbol that does not exist, as SymbolInfoDouble does.
func (a *advisor) symbol(name string) *Symbol {
	if symbol := a.Symbols[name]; symbol != nil {
		return symbol
	}
	return &Symbol{}
}

// openOrder is OpenOrder.
func (a *advisor) openOrder(content string) {
	data := split(content)
	if len(data) != 9 {
		a.sendError("OPEN_ORDER_WRONG_FORMAT", "Wrong format for OPEN_ORDER command: %s", content)
		return
	}
	if count := len(a.listed()); count >= a.MaximumOrders {
		const text = "Number of orders (%d) larger than or equal to MaximumOrders (%d)."
		a.sendError("OPEN_ORDER_MAXIMUM_NUMBER", text, count, a.MaximumOrders)
		return
	}
	symbol := a.symbol(data[0])
	order := Position{
		Symbol:  data[0],
		Type:    data[1],
		Lots:    normalise(toDouble(data[2]), 2),
		Price:   normalise(toDouble(data[3]), symbol.Digits),
		Stop:    normalise(toDouble(data[4]), symbol.Digits),
		Target:  normalise(toDouble(data[5]), symbol.Digits),
		Magic:   int64(int32(toInteger(data[6]))),
		Comment: data[7],
	}
	atMarket := order.Type == "buy" || order.Type == "sell"
	if order.Price == 0 && atMarket {
		order.Price = symbol.price(order.Type)
	}
	switch {
	case !atMarket && !slices.Contains([]string{"buylimit", "selllimit", "buystop", "sellstop"}, order.Type):
		a.sendError("OPEN_ORDER_TYPE", "Order type could not be parsed: %f (%f)", -1.0, 0.0)
	case order.Lots < symbol.LeastLots || order.Lots > symbol.MostLots:
		const text = "Lot size out of range (min: %f, max: %f): %f"
		a.sendError("OPEN_ORDER_LOTSIZE_OUT_OF_RANGE", text, symbol.LeastLots, symbol.MostLots, order.Lots)
	case order.Lots > a.MaximumLots:
		const text = "Lot size (%.2f) larger than MaximumLotSize (%.2f)."
		a.sendError("OPEN_ORDER_LOTSIZE_TOO_LARGE", text, order.Lots, a.MaximumLots)
	case order.Price == 0:
		a.sendError("OPEN_ORDER_PRICE_ZERO", "Price is zero: %s", content)
	default:
		a.magic = order.Magic
		if a.orderSend(func() bool { return atMarket && a.open(order) }) {
			const text = "Successfully sent order: %s, %s, %.2f, %.*f"
			a.sendInfo(text, order.Symbol, order.Type, order.Lots, symbol.Digits, order.Price)
		} else {
			a.sendError("OPEN_ORDER", "Could not open order: %s", a.describeError())
		}
	}
}

// describeError is ErrorDescription of GetLastError, which nothing ever resets.
func (a *advisor) describeError() string { return fmt.Sprint("ErrorCode: ", a.lastError) }

// modifyOrder is ModifyOrder.
func (a *advisor) modifyOrder(content string) {
	data := split(content)
	if len(data) != 5 {
		a.sendError("MODIFY_ORDER_WRONG_FORMAT", "Wrong format for MODIFY_ORDER command: %s", content)
		return
	}
	ticket := toInteger(data[0])
	p := a.Position(ticket)
	if p == nil {
		a.sendError("MODIFY_ORDER_SELECT_TICKET", "Could not select order with ticket: %d", ticket)
		return
	}
	digits := a.symbol(p.Symbol).Digits
	stop := normalise(toDouble(data[2]), digits)
	target := normalise(toDouble(data[3]), digits)
	if a.orderSend(func() bool { return a.modify(p, stop, target) }) {
		const text = "Successfully modified order %d: %s, %s, %.5f, %.5f, %.5f"
		a.sendInfo(text, ticket, p.Symbol, p.Type, toDouble(data[1]), stop, target)
	} else {
		a.sendError("MODIFY_ORDER", "Error in modifying order %d: %s", ticket, a.describeError())
	}
}

// closeOrder is CloseOrder. Its deal has the magic number of the last order that the advisor opened.
func (a *advisor) closeOrder(content string) {
	data := split(content)
	if len(data) != 2 {
		a.sendError("CLOSE_ORDER_WRONG_FORMAT", "Wrong format for CLOSE_ORDER command: %s", content)
		return
	}
	ticket := toInteger(data[0])
	lots := normalise(toDouble(data[1]), 2)
	p := a.Position(ticket)
	if p == nil {
		a.sendError("CLOSE_ORDER_SELECT_TICKET", "Could not select order with ticket: %d", ticket)
		return
	}
	if lots == 0 {
		lots = p.Lots
	}
	// CTrade's PositionClosePartial returns false at once on a netting account.
	possible := lots >= p.Lots || !a.Netting
	if possible && a.orderSend(func() bool { return a.close(p, min(lots, p.Lots), a.magic) }) {
		a.sendInfo("Successfully closed order: %d, %s, %.2f", ticket, p.Symbol, lots)
	} else {
		a.sendError("CLOSE_ORDER_TICKET", "Could not close position %d: %s", ticket, a.describeError())
	}
}

// orderSend is OrderSend, which has one error code for whatever the broker refuses, and for a time-out.
func (a *advisor) orderSend(request func() bool) bool {
	const sendFailed = 4756
	done := a.request(request)
	a.step(Sent)
	if !done {
		a.lastError = sendFailed
	}
	return done
}
