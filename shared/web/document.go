// Package web holds the styles and the charts that barcast's pages share, and writes a page as one file.
//
// The scripts are ES modules that browsers run as they are. The console serves them, and a Document carries them.
package web

import (
	"bufio"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"regexp"
	"sync"
)

//go:embed assets document.html
var files embed.FS

// Assets are the style sheets and the scripts.
var Assets, _ = fs.Sub(files, "assets") // The name is valid.

// A Document is a page that is one file, and uses no network.
type Document[Data any] struct {
	Title string
	Body  template.HTML
	// Style is added to the shared style sheets.
	Style template.CSS
	// Script is a module. It imports the Assets, and any Modules of its own, by names such as "./table.js".
	Script  string
	Modules fs.FS
	// Data is given to the script as JSON, by data() of document.js.
	Data Data
}

var frame = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"css": asset[template.CSS], "js": asset[template.JS]}
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "document.html"))
})

func asset[T template.CSS | template.JS](name string) (T, error) {
	text, err := fs.ReadFile(Assets, name)
	return T(text), err
}

// Write writes the page. Its body has the attribute data-drawn once the script has finished.
func (d Document[Data]) Write(w io.Writer) error {
	modules := importMap{Imports: map[string]string{}}
	if err := modules.add("main", `import "./theme.js";`+d.Script, d.Modules); err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := frame().ExecuteTemplate(buffered, "head", d); err != nil {
		return err
	}
	// The data may be megabytes, which a template would copy several times. The encoder escapes < and >.
	fmt.Fprint(buffered, `<script id="data" type="application/json">`)
	if err := json.NewEncoder(buffered).Encode(d.Data); err != nil {
		return err
	}
	fmt.Fprint(buffered, `</script><script type="importmap">`)
	if err := json.NewEncoder(buffered).Encode(modules); err != nil {
		return err
	}
	fmt.Fprint(buffered, "</script>")
	if err := frame().ExecuteTemplate(buffered, "foot", nil); err != nil {
		return err
	}
	return buffered.Flush()
}

// An importMap tells a browser where each module is. Here each is a data URL.
type importMap struct {
	Imports map[string]string `json:"imports"`
}

var importOfSibling = regexp.MustCompile(`(import|from) "\./([\w.]+)"`)

// add takes a module and all that it imports. A data URL has no siblings, so their names lose the "./".
func (m importMap) add(name, source string, own fs.FS) error {
	bare := importOfSibling.ReplaceAllString(source, `$1 "$2"`)
	m.Imports[name] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString([]byte(bare))
	for _, found := range importOfSibling.FindAllStringSubmatch(source, -1) {
		imported := found[2]
		if m.Imports[imported] != "" {
			continue
		}
		text, err := fs.ReadFile(Assets, imported)
		if err != nil && own != nil {
			text, err = fs.ReadFile(own, imported)
		}
		if err != nil {
			return fmt.Errorf("%s imports %s: %w", name, imported, err)
		}
		if err := m.add(imported, string(text), own); err != nil {
			return err
		}
	}
	return nil
}
