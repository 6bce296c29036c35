package oanda

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

func accountAt(t *testing.T, fake *servers.OANDA) Account {
	return Account{Client: Must(NewClient(settings.OANDA{URL: fake.URL}))(t), ID: servers.OANDAAccount}
}

func TestRealMoneyNeedsItsSetting(t *testing.T) {
	practice := Must(NewClient(settings.Defaults[settings.OANDA]()))(t)
	Check(t, practice.MayTrade())
	Equal(t, practice.stream.Host, "stream-fxpractice.oanda.com")
	live := Must(NewClient(settings.OANDA{URL: "https://api-fxtrade.oanda.com"}))(t)
	Fails(t, live.MayTrade(), "needs --real-money")
	live.RealMoney = true
	Check(t, live.MayTrade())
	for _, address := range []string{"http://api-fxpractice.oanda.com", "https://me:secret@api-fxpractice.oanda.com"} {
		_, err := NewClient(settings.OANDA{URL: address})
		Fails(t, err, "with no credentials")
	}
}

func TestANameStaysOnePartOfAPath(t *testing.T) {
	client := Must(NewClient(settings.OANDA{URL: "http://localhost"}))(t)
	address := locate(client.rest, "accounts", "..", "a/b?c")
	Equal(t, address.String(), "http://localhost/v3/accounts/%2E%2E/a%2Fb%3Fc")
}

func TestASilentStreamIsNoticed(t *testing.T) {
	const beating = 1500 * time.Millisecond
	fake := servers.StartOANDA(t)
	began := time.Now()
	time.AfterFunc(beating, func() { fake.Do(func(s *servers.OANDAState) { s.Silent = true }) })
	err := accountAt(t, fake).Watch(t.Context(), time.Second, func() { t.Error("a heartbeat is no news") })
	Equal(t, err, ErrSilent)
	AtLeast(t, "the time watched", time.Since(began), beating)
}

func TestPausesGrowAfterEach429(t *testing.T) {
	fake := servers.StartOANDA(t)
	fake.Do(func(s *servers.OANDAState) {
		s.Intercept = func(*http.Request, func() (int, []byte)) (int, []byte) { return http.StatusTooManyRequests, nil }
	})
	account := accountAt(t, fake)
	began := time.Now()
	for range 3 {
		_, err := account.Summary(t.Context())
		Fails(t, err, "rate_limited")
	}
	AtLeast(t, "the time of three requests", time.Since(began), 3*firstPause)
}

func TestASymbolIsLookedUpInTheAccountsList(t *testing.T) {
	client := accountAt(t, servers.StartOANDA(t)).Client
	for symbol, name := range map[string]string{"USDTHB": "USD_THB", "usd/thb": "USD_THB", "EURUSD.m": "EUR_USD"} {
		Equal(t, Must(client.Resolve(t.Context(), symbol))(t).Name, name)
	}
	_, err := client.Resolve(t.Context(), "USDXYZ")
	Fails(t, err, "has no instrument USDXYZ")
}

func TestNewConnectionsAreBounded(t *testing.T) {
	const requests, gap = 4, 100 * time.Millisecond
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()

	began := time.Now()
	client := http.Client{Transport: newTransport(rate.NewLimiter(rate.Every(gap), 1))}
	var group fault.Group
	for range requests {
		group.Go(func() error {
			reply, err := client.Get(server.URL)
			if err != nil {
				return err
			}
			return reply.Body.Close()
		})
	}
	Check(t, group.Wait())
	AtLeast(t, "connections", connections.Load(), requests)
	AtLeast(t, "their time", time.Since(began), (requests-1)*gap)

	// A client of OANDA itself uses the one bounded transport, which pings. Making the client contacts nobody.
	practice := Must(NewClient(settings.Defaults[settings.OANDA]()))(t)
	Equal(t, practice.http.Transport.(*http.Transport).HTTP2.SendPingTimeout, pingAfter)
}
