package console

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
)

// leastToken is the fewest characters in a token. Nothing slows down someone who guesses.
const leastToken = 16

const tokenSources = "BARCAST_CONSOLE_TOKEN or --console-token-file"

// readSecret takes a file's content if one is named, and else a variable's. It is empty only where neither is set.
// Its errors do not name the file, since the secret itself may have been given in place of that.
func readSecret(variable, file string) (string, error) {
	if file == "" {
		return strings.TrimSpace(os.Getenv(variable)), nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("it must name a file that can be read: %w", errors.Unwrap(err))
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if secret == "" {
		return "", errors.New("the file is empty")
	}
	return secret, nil
}

// A guard decides who may use the console. With no token, that is whoever is on this machine.
type guard struct{ token string }

func newGuard(tokenFile string) (guard, error) {
	token, err := readSecret("BARCAST_CONSOLE_TOKEN", tokenFile)
	if err != nil {
		return guard{}, fmt.Errorf("--console-token-file: %w", err)
	}
	if token != "" && len(token) < leastToken {
		const advice = "`openssl rand -hex 16` makes one"
		return guard{}, fmt.Errorf("the console's token needs at least %d characters: %s", leastToken, advice)
	}
	return guard{token}, nil
}

// listen takes a port on loopback, or HOST:PORT.
func (g guard) listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		port = address
	}
	resolved, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("--http takes a port or HOST:PORT: %w", err)
	}
	if !resolved.IP.IsLoopback() && g.token == "" {
		const danger = "is not on loopback, so any machine that reaches it could trade"
		return nil, fmt.Errorf("--http %s %s: set a token in %s", address, danger, tokenSources)
	}
	listener, err := net.Listen("tcp", resolved.String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --http", err)
	}
	return listener, nil
}

// protections keep a page from running anything but its own scripts, and other sites from framing or embedding it.
var protections = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
		"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

func (g guard) protect(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range protections {
			w.Header().Set(name, value)
		}
		switch {
		case g.token == "" && !namesLoopback(r.Host):
			// Another site may have pointed its own name at this machine, and its pages would then count as ours.
			const advice = "the console answers only as localhost, unless it has a token in " + tokenSources
			writeError(w, http.StatusForbidden, errors.New(advice))
		case origins.Check(asCommand(r)) != nil:
			writeError(w, http.StatusForbidden, errors.New("another site's page may not use the console"))
		case !g.admits(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="barcast", charset="UTF-8"`)
			const advice = "give the console's token: as the password of any user, or as a Bearer token"
			writeError(w, http.StatusUnauthorized, errors.New(advice))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// asCommand makes a read of data meet the same check of its origin as a command. A link may still lead to a page.
func asCommand(r *http.Request) *http.Request {
	isReport, _ := path.Match("/runs/*/report", r.URL.Path) // The pattern is valid.
	if !strings.HasPrefix(r.URL.Path, "/api/") && !isReport {
		return r
	}
	command := *r
	command.Method = http.MethodPost
	return &command
}

func namesLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (g guard) admits(r *http.Request) bool {
	if g.token == "" {
		return true
	}
	given, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !isBearer {
		_, given, _ = r.BasicAuth()
	}
	// Digests have one length, so the time tells nothing of the token's.
	want := sha256.Sum256([]byte(g.token))
	got := sha256.Sum256([]byte(given))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
