package table

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/study-tool/study/internal/base/jsonscan"
)

// Valid accepts what json.Valid does, several times faster.
func Valid(value []byte) bool { return jsontext.Value(value).IsValid(lenient) }

var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Members returns the fields of a valid JSON object, in order, repeats included.
func Members(object json.RawMessage) []Field {
	return appendMembers(nil, object)
}

// Member returns the first value of a name in valid JSON, or nil if that is no object or has none.
func Member(object json.RawMessage, name string) json.RawMessage {
	if len(object) == 0 || object[0] != '{' {
		return nil
	}

	for rest := skipSeparators(object[1:]); rest[0] != '}'; {
		var quoted, value []byte
		quoted, rest = cutValue(rest)
		value, rest = cutValue(rest)
		if isName(quoted, name) {
			return value
		}
	}
	return nil
}

// isName is unquote(quoted) == name, without a copy where there is no escape.
func isName(quoted []byte, name string) bool {
	if bytes.IndexByte(quoted, '\\') >= 0 {
		return unquote(quoted) == name
	}
	return string(quoted[1:len(quoted)-1]) == name
}

// appendMembers reuses a name that stands in the spare room of into, where the row before left it.
func appendMembers(into []Field, object []byte) []Field {
	for rest := skipSeparators(object[1:]); rest[0] != '}'; {
		var name, value []byte
		name, rest = cutValue(rest)
		value, rest = cutValue(rest)

		into = slices.Grow(into, 1)[:len(into)+1]
		field := &into[len(into)-1]
		field.Value = value
		if !isName(name, field.Name) {
			field.Name = unquote(name)
		}
	}
	return into
}

// Elements returns the values of a valid JSON array.
func Elements(array json.RawMessage) []json.RawMessage {
	var few [16]json.RawMessage
	values := few[:0]
	for rest := skipSeparators(array[1:]); rest[0] != ']'; {
		var value []byte
		value, rest = cutValue(rest)
		values = append(values, value)
	}
	return append([]json.RawMessage(nil), values...)
}

func skipSeparators(b []byte) []byte {
	for len(b) > 0 && (b[0] <= ' ' || b[0] == ',' || b[0] == ':') {
		b = b[1:]
	}
	return b
}

// cutValue splits valid JSON after its first value. A number or a literal must
// have something after it.
func cutValue(b []byte) (value, rest []byte) {
	i := 0
	if b[0] != '"' && b[0] != '{' && b[0] != '[' {
		i = bytes.IndexAny(b, ",]} \t\r\n")
		return b[:i:i], skipSeparators(b[i:])
	}
	for depth := 0; i == 0 || depth > 0; i++ {
		switch b[i] {
		case '"':
			for i++; b[i] != '"'; i++ {
				if b[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return b[:i:i], skipSeparators(b[i:])
}

func unquote(value []byte) string {
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	if utf8.Valid(value) {
		return string(jsonscan.AppendUnescaped(make([]byte, 0, len(value)), value[1:len(value)-1]))
	}

	var s string
	_ = json.Unmarshal(value, &s) // It is a valid JSON string.
	return s
}

// String returns s as a JSON string.
func String(s string) json.RawMessage { return AppendString(make([]byte, 0, len(s)+2), s) }

// AppendString appends what [String] returns.
func AppendString(b []byte, s string) []byte {
	quoted := append(append(append(b, '"'), s...), '"')
	if jsonscan.Printable(quoted[len(b):]) && !strings.Contains(s, `"`) && !strings.Contains(s, `\`) {
		return quoted
	}

	out := bytes.NewBuffer(quoted[:len(b)])
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // A string always encodes.
	return out.Bytes()[:out.Len()-1]
}

// Compact returns valid JSON without its white space, and with only the escapes
// that it needs. Structured values end up in prompts, which must not depend on
// how a file spelt them.
func Compact(value json.RawMessage) json.RawMessage {
	out := make([]byte, 0, len(value))
	for i := 0; i < len(value); i++ {
		if c := value[i]; c == '"' {
			s, _ := cutValue(value[i:])
			i += len(s) - 1
			if bytes.IndexByte(s, '\\') >= 0 || bytes.Contains(s, []byte("\xe2\x80")) {
				s = String(unquote(s))
			}
			out = append(out, s...)
		} else if c > ' ' {
			out = append(out, c)
		}
	}
	return out
}

// Plain returns a string, number or boolean as text. A number loses its
// exponent, and the ".0" that a column of floats gives a whole one.
func Plain(value json.RawMessage) (s string, ok bool) {
	if len(value) == 0 {
		return "", false
	}
	switch value[0] {
	case '"':
		return unquote(value), true
	case '{', '[', 'n':
		return "", false
	}
	if bytes.ContainsAny(value, "eE") {
		if f, err := strconv.ParseFloat(string(value), 64); err == nil {
			return strconv.FormatFloat(f, 'f', -1, 64), true
		}
	}
	return strings.TrimSuffix(string(value), ".0"), true
}

// Nested returns the array or object that a string spells out, as one in a CSV
// cell must be, and any other value as it is.
func Nested(value json.RawMessage) json.RawMessage {
	if len(value) == 0 || value[0] != '"' {
		return value
	}
	s := strings.TrimSpace(unquote(value))
	if s != "" && (s[0] == '{' || s[0] == '[') && Valid([]byte(s)) {
		return json.RawMessage(s)
	}
	return value
}

// Kind names the type of a value for a message.
func Kind(value json.RawMessage) string {
	switch value[0] {
	case '"':
		return "text"
	case '{':
		return "an object"
	case '[':
		return "a list"
	case 't', 'f':
		return "true or false"
	case 'n':
		return "null"
	}
	return "a number"
}
