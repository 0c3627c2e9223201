// Checks cases/language.txt against Go's own text/template:
//
//	go run check_with_go.go cases/language.txt
//
// With -print it writes the file out again with Go's results, which fills in those of new cases.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"text/template"
)

// The few functions that the cases use to get values other than literals.
var functions = template.FuncMap{
	"parseJSON": func(text string) (value any, err error) {
		err = json.Unmarshal([]byte(text), &value)
		return value, err
	},
	"parseUint":  func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) },
	"sprig_list": func(items ...any) []any { return items },
	"sprig_dict": func(items ...any) map[string]any {
		dict := map[string]any{}
		for i := 0; i+1 < len(items); i += 2 {
			dict[fmt.Sprint(items[i])] = items[i+1]
		}
		return dict
	},
	"splitToMap": func(between, within, text string) map[string]string {
		pairs := map[string]string{}
		for _, pair := range strings.Split(text, between) {
			key, value, _ := strings.Cut(pair, within)
			pairs[key] = value
		}
		return pairs
	},
}

func result(text string) string {
	var output, quoted strings.Builder
	parsed, err := template.New("").Funcs(functions).Option("missingkey=zero").Parse(text)
	if err != nil {
		return "syntax error"
	}
	if parsed.Execute(&output, nil) != nil {
		return "error"
	}
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(output.String()); err != nil {
		log.Fatal(err)
	}
	return strings.TrimSpace(quoted.String())
}

func main() {
	rewrite := flag.Bool("print", false, "print the file with Go's results")
	flag.Parse()
	content, err := os.ReadFile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	lines := strings.Split(string(content), "\n")
	var pending []string
	checked, wrong := 0, 0
	for i, line := range lines {
		if expected, isResult := strings.CutPrefix(line, "=> "); isResult {
			got := result(strings.Join(pending, "\n"))
			if got != expected && !*rewrite {
				fmt.Printf("line %d: Go gives %s\n", i+1, got)
				wrong++
			}
			lines[i], pending = "=> "+got, nil
			checked++
		} else if pending != nil || (line != "" && line[0] != '#') {
			pending = append(pending, line)
		}
	}
	if *rewrite {
		fmt.Print(strings.Join(lines, "\n"))
	} else if fmt.Printf("%d cases, %d differ\n", checked, wrong); wrong > 0 {
		os.Exit(1)
	}
}
