package report

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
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
}

// weekdays is the time between two moments, less two days for each Saturday noon between them.
func weekdays(from, until int64) int64 {
	const day, week, firstSaturdayNoon = int64(market.Day), int64(market.Week), int64(60 * market.Hour)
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
	if streak.Trades > o.Longest.Trades || streak.Trades == o.Longest.Trades && larger(streak.Profit, o.Longest.Profit) {
		o.Longest = streak
	}
	if larger(streak.Profit, o.Greatest.Profit) {
		o.Greatest = streak
	}
}

func (o *Outcome) finish(trades int, total trading.Money) {
	o.Average, o.AverageStreak = total.Float()/float64(max(trades, 1)), float64(trades)/float64(max(o.streaks, 1))
}

// finite is 0 for a figure that has no value, such as the spread of one trade.
func finite(x float64) float64 {
	if math.IsNaN(x - x) {
		return 0
	}
	return x
}

func test(deposit trading.Money, trades []trade) (t Tester) {
	if len(trades) == 0 {
		return t
	}
	balance, peak, streak, held := deposit, deposit, Streak{}, int64(0)
	steps, balances := []float64{0}, []float64{deposit.Float()}
	t.Trades, t.LeastHolding = len(trades), math.MaxInt64
	for i, each := range trades {
		won, side, outcome := each.profit >= 0, &t.Long, &t.Losing
		if each.side == trading.Sell {
			side = &t.Short
		}
		if side.Trades++; won {
			t.Wins, side.Wins, outcome = t.Wins+1, side.Wins+1, &t.Winning
		}
		if i > 0 && won != (trades[i-1].profit >= 0) {
			streak = Streak{}
		}
		streak = Streak{streak.Trades + 1, streak.Profit + each.profit}
		outcome.add(each.profit, streak)

		t.GrossProfit, t.GrossLoss = t.GrossProfit+max(each.profit, 0), t.GrossLoss+min(each.profit, 0)
		t.AHPR += finite((balance+each.profit).Float()/balance.Float()) / float64(len(trades))
		balance += each.profit
		t.BalanceDrawdown.Mark(balance, deposit, &peak)
		steps, balances = append(steps, float64(i+1)), append(balances, balance.Float())
		t.LeastHolding, t.MostHolding, held = min(t.LeastHolding, each.held), max(t.MostHolding, each.held), held+each.held
	}
	n := float64(len(trades))
	if t.NetProfit = balance - deposit; t.GrossLoss < 0 {
		t.ProfitFactor = new(-t.GrossProfit.Float() / t.GrossLoss.Float())
	}
	t.ExpectedPayoff, t.AverageHolding, t.GHPR = t.NetProfit.Float()/n, held/int64(len(trades)), finite(math.Pow(balance.Float()/deposit.Float(), 1/n))
	t.Winning.finish(t.Wins, t.GrossProfit)
	t.Losing.finish(t.Trades-t.Wins, t.GrossLoss)
	pairs := 2 * float64(t.Wins) * float64(t.Trades-t.Wins)
	t.ZScore = finite((n*(float64(t.Winning.streaks+t.Losing.streaks)-0.5) - pairs) / math.Sqrt(pairs*(pairs-n)/(n-1)))
	t.LRCorrelation = finite(stat.Correlation(steps, balances, nil))
	t.LRStandardError = finite(math.Sqrt(stat.Variance(balances, nil) * n * (1 - t.LRCorrelation*t.LRCorrelation) / (n - 1)))
	return t
}

// ZConfidence is the chance that a ZScore as far from zero is no accident.
func (t Tester) ZConfidence() float64 { return 2*scores.NormalCDF(math.Abs(t.ZScore)) - 1 }
