package belfry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"unicode/utf8"
)

// encode leaves payloads as they are, where json.Marshal would escape them.
func encode(value any) ([]byte, error) {
	if err := checkText(reflect.ValueOf(value)); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encoding the request: %w", err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// checkText refuses invalid UTF-8, which encoding/json would silently replace,
// turning one user's id into another's.
func checkText(value reflect.Value) (err error) {
	switch value.Kind() {
	case reflect.String:
		if !utf8.ValidString(value.String()) {
			return fmt.Errorf("%.40q is not valid UTF-8", value.String())
		}
	case reflect.Pointer, reflect.Interface:
		return checkText(value.Elem())
	case reflect.Struct:
		for i := 0; i < value.NumField() && err == nil; i++ {
			if field := value.Field(i); field.CanInterface() {
				err = checkText(field)
			}
		}
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return nil // Raw JSON is not rewritten, so the gateway can judge it.
		}
		for i := 0; i < value.Len() && err == nil; i++ {
			err = checkText(value.Index(i))
		}
	case reflect.Map:
		for entries := value.MapRange(); err == nil && entries.Next(); {
			err = cmp.Or(checkText(entries.Key()), checkText(entries.Value()))
		}
	}
	return err
}
