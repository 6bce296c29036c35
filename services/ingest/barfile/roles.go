package barfile

import (
	"slices"
	"strings"
	"unicode"
)

// A role is what a column holds.
type role int

// The roles before symbol belong to one series. The others are shared by all the series of a table.
const (
	open role = iota
	high
	low
	closing
	adjustedClose
	bid
	ask
	volume
	tradeSize
	spread
	splitRatio
	symbol
	label // A name that may stand for a symbol.
	complete
	timeOfDay
	when
	roles
)

var roleNames = [roles]string{
	open: "open", high: "high", low: "low", closing: "close", adjustedClose: "adjusted close", bid: "bid", ask: "ask",
	volume: "volume", tradeSize: "size", spread: "spread", splitRatio: "splits", symbol: "symbol", label: "name",
	complete: "completeness", timeOfDay: "time of day", when: "time",
}

func (r role) String() string { return roleNames[r] }

// vagueCloses are headings of a close that may also head the price of a single trade.
const vagueCloses = "last lastprice price tradeprice px p 最新价 último ultimo dernier zuletzt цена şimdi"

// headings holds what each role's column may be called, the best first, as plain writes it.
var headings = [roles][]string{
	open: strings.Fields(`open o openprice opening openingprice bidopen openbid bido mido pxopen priceopen
		开盘 开盘价 開盤 開盤價 始値 시가 eröffnung eröffn erster ouverture ouv apertura abertura otwarcie
		открытие откр açılış`),
	high: strings.Fields(`high h highprice max bidhigh highbid bidh midh pxhigh pricehigh highest maximum
		最高 最高价 最高價 高値 고가 hoch haut plushaut máximo máxima maximo massimo najwyzszy najwyższy
		максимум макс yüksek`),
	low: strings.Fields(`low l lowprice min bidlow lowbid bidl midl pxlow pricelow lowest minimum
		最低 最低价 最低價 安値 저가 tief bas plusbas mínimo mínima minimo najnizszy najniższy
		минимум мин düşük`),
	closing: strings.Fields(`close c closeprice closing closingprice closelast bidclose closebid bidc midc pxlast
		priceclose
		收盘 收盘价 收盤 收盤價 終値 종가 schluss schlusskurs clôture cloture cierre fechamento chiusura
		zamkniecie zamknięcie закрытие kapanış ` + vagueCloses),
	adjustedClose: strings.Fields("adjclose adjustedclose closeadj closeadjusted adjusted adjcloseprice 調整後終値"),
	bid:           strings.Fields("bid bidprice bidclose closebid bidc bidpx bestbid bestbidprice"),
	ask:           strings.Fields("ask askprice askclose closeask askc askpx bestask bestaskprice offer"),
	volume: strings.Fields(`tickvolume tickvol volume vol v realvolume volumetraded totalvolume basevolume volumefrom
		成交量 出来高 거래량 volumen wolumen объём объем hacim`),
	tradeSize:  strings.Fields("qty quantity size amount q sz"),
	spread:     strings.Fields("spread spreadpoints spreadpips"),
	splitRatio: strings.Fields("stocksplits splits split splitfactor splitcoefficient splitratio"),
	symbol:     strings.Fields("symbol ticker symbols tickers"),
	label: strings.Fields(`tic sym tradingsymbol tscode code stockcode securitiescode 代码 股票代码 证券代码 instrument
		pair currencypair productid contract stock security asset coin ric secid isin permno name company
		instrumentid assetid`),
	complete:  strings.Fields("complete confirm isclosed closed isfinal"),
	timeOfDay: strings.Fields("time hour 时间 時刻 zeit uhrzeit heure hora czas время"),
	when: strings.Fields(`opentime timeopen timestamp datetime unix unixtimestamp time gmttime timeutc utc localtime
		ts t
		date day dtyyyymmdd tsevent starttime start 日期 日付 날짜 datum fecha data дата tarih`),
}

// plain is a heading's letters, in lower case.
func plain(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

// A meaning is a role that a heading may have. A lower rank is a better match.
type meaning struct {
	role role
	rank int
}

var meanings = func() map[string][]meaning {
	all := map[string][]meaning{}
	for r, names := range headings {
		for rank, name := range names {
			all[name] = append(all[name], meaning{role(r), rank})
		}
	}
	return all
}()

// meaningsOf lists what a heading may stand for. It may end in a unit, as "Open (USD)" and "Volume BTC" do.
func meaningsOf(heading string) []meaning {
	const rankWithUnit = 1000
	found := slices.Clone(meanings[plain(heading)])
	name, unit, _ := strings.Cut(heading, " ")
	if at := strings.IndexAny(heading, "(["); at > 0 {
		name, unit = heading[:at], heading[at:]
	}
	if unit == "" {
		return found
	}
	bracketed := unit[0] == '(' || unit[0] == '['
	for _, m := range meanings[plain(name)] {
		if bracketed || m.role == volume && plain(unit) != "ma" {
			found = append(found, meaning{m.role, m.rank + rankWithUnit})
		}
	}
	return found
}

func means(heading string, r role) bool {
	return slices.ContainsFunc(meaningsOf(heading), func(m meaning) bool { return m.role == r })
}

// A field is a column with its heading.
type field struct {
	column  int
	heading string
}

func fieldsOf(header []string) []field {
	fields := make([]field, len(header))
	for i, heading := range header {
		fields[i] = field{i, heading}
	}
	return fields
}

// candidates lists for each role the fields that could play it, the best first.
func candidates(fields []field) (all [roles][]field) {
	type ranked struct {
		field
		meaning
	}
	var matches []ranked
	for _, f := range fields {
		for _, m := range meaningsOf(f.heading) {
			matches = append(matches, ranked{f, m})
		}
	}
	slices.SortStableFunc(matches, func(a, b ranked) int { return a.rank - b.rank })
	for _, match := range matches {
		all[match.role] = append(all[match.role], match.field)
	}
	return all
}

// findHeading prefers a heading that is spelt exactly as a name is.
func findHeading(headings []string, name string) int {
	if column := slices.Index(headings, name); column != absent {
		return column
	}
	return slices.IndexFunc(headings, func(heading string) bool { return Simplify(heading) == Simplify(name) })
}

// Simplify is a heading's letters and digits, in lower case.
func Simplify(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
