package servers

import (
	"bytes"
	"encoding/json"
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

// dividendAdjustment is a type of transaction that is newer than the description, so it cannot be checked.
const dividendAdjustment = "DIVIDEND_ADJUSTMENT"

func loadSpec(t testing.TB) *apiSpec {
	text := testkit.Must(os.ReadFile(reference.Path(t, "data", "oracles", "oanda-v20.json")))(t)
	spec := &apiSpec{compiler: jsonschema.NewCompiler()}
	testkit.Check(t, json.Unmarshal(text, spec))
	strict := bytes.ReplaceAll(text, []byte(`"properties":`), []byte(`"additionalProperties": false, "properties":`))
	var document object
	testkit.Check(t, json.Unmarshal(strict, &document))
	// These two stand for any of their kinds. An order is always a market one, and each transaction is checked by
	// its type.
	definitions := document["definitions"].(object)
	definitions["OrderRequest"] = definitions["MarketOrderRequest"]
	definitions["Transaction"] = object{}
	spec.compiler.DefaultDraft(jsonschema.Draft7)
	testkit.Check(t, spec.compiler.AddResource("spec.json", document))
	return spec
}

func (s *apiSpec) validate(pointer string, text []byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	schema, err := s.compiler.Compile("spec.json" + pointer)
	if err != nil {
		return err
	}
	var value object
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return schema.Validate(value)
}

func (s *apiSpec) check(t testing.TB, pointer string, text []byte) {
	if err := s.validate(pointer, text); err != nil {
		t.Errorf("%s does not fit %s: %v", text, pointer, err)
	}
}

// operation is the JSON pointer to a method of a path.
func operation(path, method string) string {
	escaped := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(path)
	return "#/paths/" + escaped + "/" + strings.ToLower(method)
}

func (p parameter) valueIn(r *http.Request, body []byte) string {
	switch p.In {
	case "query":
		return r.URL.Query().Get(p.Name)
	case "header":
		return r.Header.Get(p.Name)
	case "path":
		return r.PathValue(p.Name)
	}
	return string(body)
}

func (p parameter) allows(value string) bool {
	if value == "" {
		return !p.Required
	}
	return p.Enum == nil || slices.Contains(p.Enum, value)
}

func (s *apiSpec) checkRequest(t testing.TB, path string, r *http.Request, body []byte) {
	unknown := r.URL.Query()
	for i, p := range s.Paths[path][strings.ToLower(r.Method)].Parameters {
		if p.Ref != "" {
			p = s.Parameters[strings.TrimPrefix(p.Ref, "#/parameters/")]
		}
		unknown.Del(p.Name)
		if value := p.valueIn(r, body); !p.allows(value) {
			t.Errorf("%s has %q as its %s", r.URL, value, p.Name)
		} else if p.In == "body" {
			s.check(t, fmt.Sprintf("%s/parameters/%d/schema", operation(path, r.Method), i), body)
		}
	}
	if len(unknown) > 0 {
		t.Errorf("%s has parameters that the API does not", r.URL)
	}
}

func (s *apiSpec) checkReply(t testing.TB, path, method string, status int, text []byte) {
	pointer := s.Paths[path][strings.ToLower(method)].Responses[fmt.Sprint(status)].Ref
	if pointer == "" {
		pointer = fmt.Sprint(operation(path, method), "/responses/", status)
	}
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
	switch transaction.Type {
	case dividendAdjustment:
	case "HEARTBEAT":
		s.check(t, "#/definitions/TransactionHeartbeat", text)
	default:
		name := ""
		for word := range strings.SplitSeq(transaction.Type, "_") {
			name += word[:1] + strings.ToLower(word[1:])
		}
		s.check(t, "#/definitions/"+name+"Transaction", text)
	}
}
