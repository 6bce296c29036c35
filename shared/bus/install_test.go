package bus

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
)

func TestServersThatCanLoseStreamsAreRefused(t *testing.T) {
	for _, version := range []string{"2.9.10", "2.9.25", "2.10.0", "2.10.22", "2.10.22-RC.1"} {
		err := checkVersion(version)
		Fails(t, err, "use 2.10.23 or later")
		if !fault.IsPermanent(err) {
			t.Errorf("a service would wait for ever on %s", version)
		}
	}
	for _, version := range []string{"2.10.23", "2.11.0-dev", "2.15.3", "3.0.0"} {
		Check(t, checkVersion(version))
	}
}

func TestAClientWithNoSettingsMakesStreamsAsTheInstallationHas(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		first settings.Bus
		want  limits
	}{
		"as they were set":        {settings.Bus{Replicas: 2, StreamMegabytes: 8}, limits{2, 8 << 20}},
		"by default on a cluster": {settings.Bus{}, limits{3, -1}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.first.NATS = servers.StartNATS(t, 3).URLs
			connectTo(t, c.first)
			client := connectTo(t, settings.Bus{NATS: c.first.NATS})
			ledger, _ := newLog(t, client)
			config := Must(client.stream(t.Context(), ledger))(t).CachedInfo().Config
			Equal(t, limits{config.Replicas, config.MaxBytes}, c.want)
		})
	}
}

func TestAnAccountsLimitsAreNamedWithTheWayOut(t *testing.T) {
	t.Parallel()
	const oneRun = 9 + 7
	limited := fmt.Sprintf(`no_auth_user: u
		accounts { A {
			users: [{user: u, password: p}]
			jetstream { max_bytes_required: true, max_streams: %d }
		} }`, oneRun)
	urls := servers.StartConfiguredNATS(t, limited).URLs
	_, err := Connect(t.Context(), settings.Bus{NATS: urls})
	Fails(t, err, "set --stream-megabytes")

	b := connectTo(t, settings.Bus{NATS: urls, StreamMegabytes: 1})
	_, w := newLog(t, b)
	Fails(t, b.Start(t.Context(), runOf("second", 1)), "needs 9 streams, and 7 more for each run")

	rows := make([]int64, mostRows)
	Check(t, w.Append(t.Context(), rows, Header{}))
	Fails(t, w.Append(t.Context(), rows, Header{}), "a stream is full")
}

func passwordFile(t *testing.T, password string) string {
	path := filepath.Join(t.TempDir(), "password")
	Check(t, os.WriteFile(path, []byte(password+"\n"), 0o600))
	return path
}

func TestTheBuiltInServerRequiresItsPassword(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("127.0.0.1:", servers.FreePorts(t, 1)[0])
	right := settings.Bus{User: "trader", PasswordFile: passwordFile(t, "right")}
	server := Must(EmbedWith(t.Context(), t.TempDir(), address, right))(t)
	t.Cleanup(server.Close)
	for _, wrong := range []settings.Bus{{}, {User: "trader", PasswordFile: passwordFile(t, "wrong")}} {
		wrong.NATS = address
		_, err := Connect(t.Context(), wrong)
		Fails(t, err, "check --nats-user")
	}
	right.NATS = address
	Check(t, connectTo(t, right).Ping(t.Context()))
}

// Only the options are made, so nothing listens.
func TestTheBuiltInServerIsNeverOpenByMistake(t *testing.T) {
	t.Setenv("BARCAST_NATS_PASSWORD", "")
	password := passwordFile(t, "secret")
	refusals := []struct {
		address string
		given   settings.Bus
		cause   string
	}{
		{"0.0.0.0:4222", settings.Bus{}, "not on loopback"},
		{"[::]:4222", settings.Bus{}, "not on loopback"},
		{":4222", settings.Bus{}, "not on loopback"},
		{"192.0.2.1:4222", settings.Bus{}, "not on loopback"},
		{"0.0.0.0:4222", settings.Bus{User: "trader", PasswordFile: passwordFile(t, "")}, "needs both"},
		{"127.0.0.1:4222", settings.Bus{User: "trader"}, "needs both"},
		{"127.0.0.1:4222", settings.Bus{PasswordFile: password}, "needs both"},
		{"127.0.0.1:4222", settings.Bus{Certificate: "client.pem"}, "only a user and a password"},
	}
	for _, refusal := range refusals {
		_, err := serverOptions("unused", refusal.address, refusal.given)
		Fails(t, err, refusal.cause)
	}
	options := Must(serverOptions("unused", "0.0.0.0:4222", settings.Bus{User: "trader", PasswordFile: password}))(t)
	Equal(t, []string{options.Host, options.Username, options.Password}, []string{"0.0.0.0", "trader", "secret"})
}
