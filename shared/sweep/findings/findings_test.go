package findings

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/trading"
)

// earning has 200 days of selection and 100 later ones, with a mean return in each, in standard deviations.
func earning(seed uint64, means ...float64) (o sweep.Outcome) {
	random := rand.New(rand.NewPCG(seed, 1))
	for day := sweep.Day(-200); day < 100; day++ {
		r := 0.001 * (means[day.Span()] + random.NormFloat64())
		o.Days = append(o.Days, day)
		o.Returns = append(o.Returns, float32(r))
		o.Profits[day.Span()] += trading.MoneyOf(10_000 * r)
		o.Trades[day.Span()].Count++
	}
	return o
}

func rank(t *testing.T, outcomes ...sweep.Outcome) *Findings {
	plan := &sweep.Plan{Keys: []string{"position_column"}}
	for range outcomes {
		plan.Trials = append(plan.Trials, sweep.Trial{Values: []string{"=<b>x</b>"}})
	}
	return Must(New(plan, outcomes, make([]sweep.Scores, 1), BySharpe))(t)
}

// judge takes the winner's own run to have an edge, so that only the search stands in the way.
func judge(f *Findings) Summary {
	run := report.Summary{Verdict: report.Edge}
	run.Trading.NetProfit = f.Winner().NetProfit
	return f.Summarise(f.Test(1), &run)
}

func TestTheLaterSpanHasNoSayInTheWinnerButHasOneInTheVerdict(t *testing.T) {
	held := judge(rank(t, earning(1, 0, 2), earning(2, 0.5, 0.5)))
	Equal(t, held.Winner.Trial, 2)
	Equal(t, held.Winner.Later.Rank, 2)
	Equal(t, held.Verdict, report.Edge)

	turned := judge(rank(t, earning(1, 0, 2), earning(2, 0.5, -0.5)))
	Equal(t, turned.Winner.Trial, 2)
	Equal(t, turned.Verdict, report.NoEvidence)
	Contains(t, turned.Reason, "no profit afterwards")
}

func TestTheLuckiestOfManyIsNoEdgeEvenIfItGoesOnWinning(t *testing.T) {
	var outcomes []sweep.Outcome
	for seed := range uint64(100) {
		outcomes = append(outcomes, earning(seed, 0, 0.5))
	}
	s := judge(rank(t, outcomes...))
	Equal(t, s.Verdict, report.NoEvidence)
	Contains(t, s.Reason, "would look as good")
}

func TestATrialWithFewTradesOrAnErrorDoesNotWin(t *testing.T) {
	few := earning(1, 2, 2)
	few.Trades[sweep.Selection].Count = leastTrades - 1
	s := judge(rank(t, sweep.Outcome{Error: "broken"}, few, earning(2, 0.1, 0)))
	Equal(t, s.Winner.Trial, 3)
	Equal(t, s.Failed, 1)
	Contains(t, s.Notes[0], "trial 1", "broken")
}

func TestTrialsAreComparedOnTheDaysThatAllHave(t *testing.T) {
	early := earning(1, 0, 0)
	for day := range 100 {
		early.Returns[day] = 0.01
	}
	late := earning(2, 0.4, 0)
	late.Days = late.Days[100:]
	late.Returns = late.Returns[100:]
	s := judge(rank(t, early, late))
	Equal(t, s.Winner.Trial, 2)
	Equal(t, s.Evidence.SelectionDays, 100)
}

func TestAUsersTextStaysTextInTheTableAndOnThePage(t *testing.T) {
	f := rank(t, earning(1, 0, 0))
	out := t.TempDir()
	Check(t, f.Write(t.Context(), store.Directory(out), new(judge(f))))
	Contains(t, string(Must(os.ReadFile(filepath.Join(out, TableName)))(t)), "\n1,'=<b>x</b>,")
	Omits(t, string(Must(os.ReadFile(filepath.Join(out, report.PageName)))(t)), "<b>x")
}
