// Renders templates with text/template. It reads {"Data": …, "Templates": […]} from the file that it is
// given, and prints a list that has each output, or null for an error.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
	"text/template"
)

// Whole numbers become int, as they do in a gomplate datasource.
func withInts(value any) any {
	switch typed := value.(type) {
	case json.Number:
		if whole, err := typed.Int64(); err == nil {
			return int(whole)
		}
		fraction, _ := typed.Float64()
		return fraction
	case []any:
		for index, item := range typed {
			typed[index] = withInts(item)
		}
		return typed[:len(typed):len(typed)]
	case map[string]any:
		for key, item := range typed {
			typed[key] = withInts(item)
		}
	}
	return value
}

func render(text string, data any) *string {
	var output strings.Builder
	parsed, err := template.New("").Option("missingkey=error").Parse(text)
	if err != nil || parsed.Execute(&output, data) != nil {
		return nil
	}
	result := output.String()
	return &result
}

func main() {
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var job struct {
		Data      any
		Templates []string
	}
	decoder := json.NewDecoder(file)
	decoder.UseNumber()
	if err := decoder.Decode(&job); err != nil {
		log.Fatal(err)
	}
	data := withInts(job.Data)
	var outputs []*string
	for _, text := range job.Templates {
		outputs = append(outputs, render(text, data))
	}
	if err := json.NewEncoder(os.Stdout).Encode(outputs); err != nil {
		log.Fatal(err)
	}
}
