package servers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/barcast/barcast/internal/reference"
	"github.com/barcast/barcast/internal/testkit"
)

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Required bool
	Enum     []string
}

// apiSpec is OANDA's Swagger description, in which no object may have a field that it does not name.
type apiSpec struct {
	Paths map[string]map[string]struct {
		Parameters []parameter
		Responses  map[string]struct {
			Ref string `json:"$ref"`
		}
	}
	Parameters map[string]parameter

	mutex    sync.Mutex
	compiler *jsonschema.Compiler
}

func loadSpec(t testing.TB) *apiSpec {
	text, spec := testkit.Must(os.ReadFile(reference.Path(t, "data", "oracles", "oanda-v20.json")))(t), &apiSpec{compiler: jsonschema.NewCompiler()}
	testkit.Check(t, json.Unmarshal(text, spec))
	var document object
	testkit.Check(t, json.Unmarshal(bytes.ReplaceAll(text, []byte(`"properties":`), []byte(`"additionalProperties": false, "properties":`)), &document))
	// These two stand for any of their kinds. An order is always a market one, and each transaction is checked by its type.
	definitions := document["definitions"].(object)
	definitions["OrderRequest"], definitions["Transaction"] = definitions["MarketOrderRequest"], object{}
	spec.compiler.DefaultDraft(jsonschema.Draft7)
	testkit.Check(t, spec.compiler.AddResource("spec.json", document))
	return spec
}

func (s *apiSpec) check(t testing.TB, pointer string, text []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	schema, err := s.compiler.Compile("spec.json" + pointer)
	var value object
	if err = errors.Join(err, json.Unmarshal(text, &value)); err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Errorf("%s does not fit %s: %v", text, pointer, err)
	}
}

func operation(path, method string) string {
	return "#/paths/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(path) + "/" + strings.ToLower(method)
}

func (s *apiSpec) checkRequest(t testing.TB, path string, r *http.Request, body []byte) {
	query := r.URL.Query()
	for i, p := range s.Paths[path][strings.ToLower(r.Method)].Parameters {
		if p.Ref != "" {
			p = s.Parameters[strings.TrimPrefix(p.Ref, "#/parameters/")]
		}
		value := map[string]string{"query": query.Get(p.Name), "header": r.Header.Get(p.Name), "path": r.PathValue(p.Name), "body": string(body)}[p.In]
		if query.Del(p.Name); value == "" && p.Required || value != "" && p.Enum != nil && !slices.Contains(p.Enum, value) {
			t.Errorf("%s has %q as its %s", r.URL, value, p.Name)
		} else if p.In == "body" {
			s.check(t, fmt.Sprintf("%s/parameters/%d/schema", operation(path, r.Method), i), body)
		}
	}
	if len(query) > 0 {
		t.Errorf("%s has parameters that the API does not", r.URL)
	}
}

func (s *apiSpec) checkReply(t testing.TB, path, method string, status int, text []byte) {
	pointer := cmp.Or(s.Paths[path][strings.ToLower(method)].Responses[fmt.Sprint(status)].Ref, fmt.Sprint(operation(path, method), "/responses/", status))
	s.check(t, pointer+"/schema", text)
	var reply struct{ Transactions []json.RawMessage }
	testkit.Check(t, json.Unmarshal(text, &reply))
	for _, transaction := range reply.Transactions {
		s.checkTransaction(t, transaction)
	}
}

func (s *apiSpec) checkTransaction(t testing.TB, text []byte) {
	var transaction struct{ Type string }
	testkit.Check(t, json.Unmarshal(text, &transaction))
	name := ""
	for word := range strings.SplitSeq(transaction.Type, "_") {
		name += word[:1] + strings.ToLower(word[1:])
	}
	s.check(t, "#/definitions/"+cmp.Or(map[string]string{"Heartbeat": "TransactionHeartbeat"}[name], name+"Transaction"), text)
}
