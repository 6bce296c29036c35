package report

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/store"
)

func TestMoreTrialsGiveNoSymbolAnEdgeThatAnAuditWithheld(t *testing.T) {
	perfect := Performance{Trades: 100, Profit: 1, Returns: returns(1, 1)}
	d := Data{Account: perfect, Symbols: []Performance{perfect, perfect}}
	d.Summary.Format = store.Format
	d.Summary.Symbols = []Judged{{Name: "A"}, {Name: "B"}}
	pageOf := func() string {
		folder := t.TempDir()
		Check(t, WritePage(folder, 2, d))
		return string(Must(os.ReadFile(filepath.Join(folder, PageName)))(t))
	}
	Contains(t, pageOf(), `A</th><td>edge</td>`)
	d.Summary.Outside = &external.Audit{File: "signals.csv", LookAhead: "it fits the next bar"}
	Contains(t, pageOf(), `A</th><td>no evidence</td><td>look ahead</td>`)
}

func TestAStatementAtMidnightBelongsToTheDayBefore(t *testing.T) {
	const day = 24 * 3600
	curve := Curve{Times: []int64{day, 2 * day, 2*day + 3600}}
	Equal(t, curve.span(), "1970-01-01 to 1970-01-03")
}

func TestForecastsThatLookAheadAreNotCalledSkill(t *testing.T) {
	s := Summary{Skill: Skill{Class: Better}, Outside: &external.Audit{}}
	s.Settings.Forecasts = "forecasts.csv"
	Equal(t, s.skillFinding().Headline, "The model has skill")
	s.Outside.LookAhead = "it fits the next bar"
	Equal(t, s.skillFinding().Headline, "The forecasts seem to know the future")
}
