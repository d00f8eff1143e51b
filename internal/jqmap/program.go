package jqmap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/itchyny/gojq"
)

// What a map may use on one message.
const (
	maxOutputs     = 1000
	maxOutputBytes = 4 << 20
	// maxFailureBytes cuts an error short, since it may quote the whole message.
	maxFailureBytes = 500
)

// Input is a message.
type Input struct {
	// JSON must be valid.
	JSON         []byte
	Key, Subject string
	Headers      map[string]string
}

// Output is what a map made of a message: JSON objects, or why there are none.
type Output struct {
	Objects [][]byte
	Failure string
}

// Check says why a program does not compile, if it does not.
func Check(program string) error {
	_, err := compile(program)
	return err
}

func compile(program string) (*gojq.Code, error) {
	query, err := gojq.Parse(program)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		line := 1 + strings.Count(program[:min(syntax.Offset, len(program))], "\n")
		return nil, fmt.Errorf("%w, on line %d of the program", err, line)
	}
	if err != nil {
		return nil, err
	}
	// Without loaders, a program has no environment, modules or further inputs.
	return gojq.Compile(query, gojq.WithVariables([]string{"$key", "$subject", "$headers"}))
}

func run(code *gojq.Code, input Input) Output {
	objects, err := collect(code, input)
	if err != nil {
		text := err.Error()
		return Output{Failure: strings.ToValidUTF8(text[:min(len(text), maxFailureBytes)], "")}
	}
	return Output{Objects: objects}
}

func collect(code *gojq.Code, input Input) (objects [][]byte, err error) {
	decoder := json.NewDecoder(bytes.NewReader(input.JSON))
	decoder.UseNumber()
	var message any
	if err := decoder.Decode(&message); err != nil {
		return nil, err
	}
	headers := make(map[string]any, len(input.Headers))
	for name, value := range input.Headers {
		headers[name] = value
	}

	size := 0
	for values := code.Run(message, textOrNull(input.Key), textOrNull(input.Subject), headers); ; {
		value, more := values.Next()
		if halt, ok := value.(*gojq.HaltError); !more || ok && halt.Value() == nil {
			return objects, nil
		}
		// jq's own map() gives its results as one array.
		elements, isArray := value.([]any)
		if !isArray {
			elements = []any{value}
		}
		for _, element := range elements {
			object, err := encode(element)
			switch size += len(object); {
			case err != nil:
				return nil, err
			case len(objects) == maxOutputs:
				return nil, fmt.Errorf("it gave more than %d events", maxOutputs)
			case size > maxOutputBytes:
				return nil, fmt.Errorf("it gave more than %d MiB of events", maxOutputBytes>>20)
			}
			objects = append(objects, object)
		}
	}
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func encode(value any) ([]byte, error) {
	switch value := value.(type) {
	case map[string]any:
		return gojq.Marshal(value)
	case error:
		return nil, value
	case nil:
		return nil, errors.New("it gave null instead of an object; to skip a message, use select or empty")
	case string:
		return nil, errors.New("it gave a string instead of an object; if the string holds JSON, use fromjson")
	default:
		return nil, fmt.Errorf("it gave a value of the type %s instead of an object", gojq.TypeOf(value))
	}
}
