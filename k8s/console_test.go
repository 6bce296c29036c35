package k8s

import (
	"io"
	"net/http"
	"strings"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
)

func (o ownServers) addsAConsoleWhenAsked() {
	const name = "own-barcast-console"
	Omits(o, do(o.T, o.env, "kubectl", "get", "deployments,services", "-o", "name"), name)
	Contains(o, Must(o.install("console.enabled=true"))(o), "port-forward service/"+name)
	token := o.secret(name)["token"]
	Equal(o, len(token), 32)

	const more = "console.alertSecret=slack,console.readOnly=true,console.from[0].podSelector.matchLabels.app=proxy"
	Must(o.install("console.enabled=true", more))(o)
	Equal(o, o.secret(name)["token"], token)
	Check(o, o.admit("deployment", name))
	Equal(o, o.field("deployment", name, ".spec.replicas"), "1")
	pod := o.field("deployment", name, ".spec.template.spec")
	Contains(o, pod, "--read-only=true", "--alert-webhook-file=", `"secretName":"slack"`)
	Omits(o, pod, "oanda")
	Contains(o, o.field("networkpolicy", name, ".spec.ingress"), `"app":"proxy"`)
	Must(o.install())(o)
}

// servesTheConsole wants its token to guard it, and its NATS user to have the rights that it needs.
func (q *quickStart) servesTheConsole() {
	address := loopback(servers.FreePorts(q, 1)[0])
	pod, spec := q.run("deployment", "barcast-console", "0.0.0.0:8080", address)
	defer pod.kill()
	servers.Eventually(q, "the console", func() bool {
		status, _ := get("http://" + address + spec.Containers[0].ReadinessProbe.HTTPGet.Path)
		return status == http.StatusOK
	})
	status, _ := get("http://" + address + "/api/overview")
	Equal(q, status, http.StatusUnauthorized)

	token := string(q.secret("barcast-console")["token"])
	ask := func(method, path, body string) string {
		url := "http://" + address + "/api/runs/live" + path
		request := Must(http.NewRequestWithContext(q.Context(), method, url, strings.NewReader(body)))(q)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		response := Must(http.DefaultClient.Do(request))(q)
		defer response.Body.Close()
		return string(Must(io.ReadAll(response.Body))(q))
	}
	command := func(action string) string {
		return ask(http.MethodPost, "/commands", `{"confirm": "live", "action": "`+action+`"}`)
	}
	Contains(q, ask(http.MethodGet, "/bars", ""), `"bands":[`)
	Contains(q, ask(http.MethodGet, "/checkpoints", ""), `"in_use":1`)
	Contains(q, command("halt"), "HALTED: operator")
	Omits(q, command("resume"), `"error"`, "HALTED: operator")
	Contains(q, ask(http.MethodGet, "/commands", ""), `"action":"halt"`)
}
