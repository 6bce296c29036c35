package report

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/normal"
	"github.com/barcast/barcast/shared/trading"
)

// trade is a deal that realised a profit or a loss.
type trade struct {
	series         int
	side           trading.Side
	opened, closed int64
	// held leaves out the weekends of a market that rests then, as MetaTrader does.
	held                  int64
	openPrice, closePrice float64
	// value is what the position was worth, and costs all that it paid. profit is net of them.
	value, costs, profit trading.Money
	// day counts the statements before it closed, and equity is that of the last. balance is that before it closed.
	day             int
	equity, balance trading.Money
	terms           tradeTerms
}

// weekdays is the time between two moments, less two days for each Saturday noon between them.
func weekdays(from, until int64) int64 {
	const day = int64(market.Day)
	const week = int64(market.Week)
	const firstSaturdayNoon = int64(60 * market.Hour) // of 1970
	saturdays := (until - from + market.Phase(from-firstSaturdayNoon, week)) / week
	return max(until-from-2*day*saturdays, 0)
}

// Tester is what MetaTrader 5's strategy tester makes of a list of trades. As there, a trade that breaks even has won.
type Tester struct {
	Trades      int           `json:"trades"`
	Wins        int           `json:"wins"`
	NetProfit   trading.Money `json:"net_profit"`
	GrossProfit trading.Money `json:"gross_profit"`
	GrossLoss   trading.Money `json:"gross_loss"`
	// ProfitFactor is null where nothing was lost.
	ProfitFactor    *float64          `json:"profit_factor"`
	ExpectedPayoff  float64           `json:"expected_payoff"`
	BalanceDrawdown trading.Drawdowns `json:"balance_drawdown"`

	Long    Record  `json:"long"`
	Short   Record  `json:"short"`
	Winning Outcome `json:"winning"`
	Losing  Outcome `json:"losing"`
	// Holding times are in seconds.
	LeastHolding   int64 `json:"least_holding_s"`
	MostHolding    int64 `json:"most_holding_s"`
	AverageHolding int64 `json:"average_holding_s"`

	// AHPR and GHPR are the arithmetic and the geometric mean of each trade's balance over the one before.
	AHPR float64 `json:"ahpr"`
	GHPR float64 `json:"ghpr"`
	// ZScore tests the number of streaks against that of independent trades.
	ZScore float64 `json:"z_score"`
	// These compare the balance with a straight line.
	LRCorrelation   float64 `json:"lr_correlation"`
	LRStandardError float64 `json:"lr_standard_error"`
}

// Record counts the trades of one side.
type Record struct {
	Trades int `json:"trades"`
	Wins   int `json:"wins"`
}

// Outcome describes the winning trades, or the losing ones.
type Outcome struct {
	Largest trading.Money `json:"largest"`
	Average float64       `json:"average"`
	// Longest is the streak of the most trades, and Greatest that of the most money.
	Longest       Streak  `json:"longest_streak"`
	Greatest      Streak  `json:"greatest_streak"`
	AverageStreak float64 `json:"average_streak"`
	streaks       int
}

// Streak is trades in a row that all won, or all lost.
type Streak struct {
	Trades int           `json:"trades"`
	Profit trading.Money `json:"profit"`
}

func larger(a, b trading.Money) bool { return max(a, -a) > max(b, -b) }

func (o *Outcome) add(profit trading.Money, streak Streak) {
	if streak.Trades == 1 {
		o.streaks++
	}
	if larger(profit, o.Largest) {
		o.Largest = profit
	}
	if streak.Trades > o.Longest.Trades ||
		streak.Trades == o.Longest.Trades && larger(streak.Profit, o.Longest.Profit) {
		o.Longest = streak
	}
	if larger(streak.Profit, o.Greatest.Profit) {
		o.Greatest = streak
	}
}

func (o *Outcome) finish(trades int, total trading.Money) {
	o.Average = total.Float() / float64(max(trades, 1))
	o.AverageStreak = float64(trades) / float64(max(o.streaks, 1))
}

// finite is 0 for a figure that has no value, such as the spread of one trade.
func finite(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0
	}
	return x
}

func newTester(deposit trading.Money, trades []trade) (t Tester) {
	if len(trades) == 0 {
		return t
	}
	t.Trades = len(trades)
	t.countOutcomes(trades)
	t.followBalance(deposit, trades)
	t.timeTrades(trades)
	return t
}

func (t *Tester) countOutcomes(trades []trade) {
	var streak Streak
	for i, each := range trades {
		won := each.profit >= 0
		if i > 0 && won != (trades[i-1].profit >= 0) {
			streak = Streak{}
		}
		streak = Streak{streak.Trades + 1, streak.Profit + each.profit}
		side := &t.Long
		if each.side == trading.Sell {
			side = &t.Short
		}
		side.Trades++
		if won {
			t.Wins++
			side.Wins++
			t.GrossProfit += each.profit
			t.Winning.add(each.profit, streak)
		} else {
			t.GrossLoss += each.profit
			t.Losing.add(each.profit, streak)
		}
	}
	n := float64(len(trades))
	t.NetProfit = t.GrossProfit + t.GrossLoss
	t.ExpectedPayoff = t.NetProfit.Float() / n
	if t.GrossLoss < 0 {
		t.ProfitFactor = new(-t.GrossProfit.Float() / t.GrossLoss.Float())
	}
	t.Winning.finish(t.Wins, t.GrossProfit)
	t.Losing.finish(t.Trades-t.Wins, t.GrossLoss)
	streaks := float64(t.Winning.streaks + t.Losing.streaks)
	pairs := 2 * float64(t.Wins) * float64(t.Trades-t.Wins)
	t.ZScore = finite((n*(streaks-0.5) - pairs) / math.Sqrt(pairs*(pairs-n)/(n-1)))
}

func (t *Tester) followBalance(deposit trading.Money, trades []trade) {
	n := float64(len(trades))
	balance := deposit
	peak := deposit
	steps := []float64{0}
	balances := []float64{deposit.Float()}
	for i, each := range trades {
		t.AHPR += finite((balance+each.profit).Float()/balance.Float()) / n
		balance += each.profit
		t.BalanceDrawdown.Mark(balance, deposit, &peak)
		steps = append(steps, float64(i+1))
		balances = append(balances, balance.Float())
	}
	t.GHPR = finite(math.Pow(balance.Float()/deposit.Float(), 1/n))
	t.LRCorrelation = finite(stat.Correlation(steps, balances, nil))
	unexplained := 1 - t.LRCorrelation*t.LRCorrelation
	t.LRStandardError = finite(math.Sqrt(stat.Variance(balances, nil) * n * unexplained / (n - 1)))
}

func (t *Tester) timeTrades(trades []trade) {
	total := int64(0)
	t.LeastHolding = math.MaxInt64
	for _, each := range trades {
		t.LeastHolding = min(t.LeastHolding, each.held)
		t.MostHolding = max(t.MostHolding, each.held)
		total += each.held
	}
	t.AverageHolding = total / int64(len(trades))
}

// ZConfidence is the chance that a ZScore as far from zero is no accident.
func (t Tester) ZConfidence() float64 { return 2*normal.CDF(math.Abs(t.ZScore)) - 1 }
