package oanda

import (
	"net/http"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestRealMoneyNeedsItsSetting(t *testing.T) {
	practice := Must(NewClient(settings.Defaults[settings.OANDA]()))(t)
	Check(t, practice.MayTrade())
	Equal(t, practice.stream.Host, "stream-fxpractice.oanda.com")
	Fails(t, Must(NewClient(settings.OANDA{URL: "https://api-fxtrade.oanda.com"}))(t).MayTrade(), "needs --real-money")
	Check(t, Must(NewClient(settings.OANDA{URL: "https://api-fxtrade.oanda.com", RealMoney: true}))(t).MayTrade())
	for _, address := range []string{"http://api-fxpractice.oanda.com", "https://me:secret@api-fxpractice.oanda.com"} {
		_, err := NewClient(settings.OANDA{URL: address})
		Fails(t, err, "with no credentials")
	}
}

func TestANameStaysOnePartOfAPath(t *testing.T) {
	client := Must(NewClient(settings.OANDA{URL: "http://localhost"}))(t)
	Equal(t, locate(client.rest, "accounts", "..", "a/b?c").String(), "http://localhost/v3/accounts/%2E%2E/a%2Fb%3Fc")
}

func TestASilentStreamIsNoticed(t *testing.T) {
	fake := servers.StartOANDA(t)
	account, beating := Account{Must(NewClient(settings.OANDA{URL: fake.URL}))(t), servers.OANDAAccount}, 1500*time.Millisecond
	began := time.Now()
	time.AfterFunc(beating, func() { fake.Do(func(s *servers.OANDAState) { s.Silent = true }) })
	Equal(t, account.Watch(t.Context(), time.Second, func() { t.Error("a heartbeat is no news") }), ErrSilent)
	Equal(t, time.Since(began) > beating, true)
}

func TestPausesGrowAfterEach429(t *testing.T) {
	fake := servers.StartOANDA(t)
	fake.Do(func(s *servers.OANDAState) {
		s.Intercept = func(*http.Request, func() (int, []byte)) (int, []byte) { return http.StatusTooManyRequests, nil }
	})
	account, began := Account{Must(NewClient(settings.OANDA{URL: fake.URL}))(t), servers.OANDAAccount}, time.Now()
	for range 3 {
		_, err := account.Summary(t.Context())
		Fails(t, err, "rate_limited")
	}
	Equal(t, time.Since(began) >= (250+500)*time.Millisecond, true)
}
