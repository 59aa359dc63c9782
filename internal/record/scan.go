package record

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// scanner reads the JSON of one stored line without allocating. The first
// fault sticks and moves it to the end, so callers check once, when done.
type scanner struct {
	b       []byte
	i       int
	err     error
	scratch []byte
	names   map[string]string
}

func (s *scanner) reset(line []byte) { s.b, s.i, s.err = line, 0, nil }

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("byte %d: %s", s.i+1, fmt.Sprintf(format, args...))
	}
	s.i = len(s.b)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.i < len(s.b); s.i++ {
		if c := s.b[s.i]; c > ' ' || c != ' ' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.i++
	return true
}

func (s *scanner) expect(c byte) {
	if !s.accept(c) {
		s.fail("expected %q", c)
	}
}

// open enters an object or an array, and reports whether it has an element.
func (s *scanner) open(opening, closing byte) bool {
	s.expect(opening)
	return s.err == nil && !s.accept(closing)
}

// more reports, after an element, whether another follows.
func (s *scanner) more(closing byte) bool {
	if s.accept(',') {
		return true
	}
	s.expect(closing)
	return false
}

func (s *scanner) end() error {
	if s.peek(); s.i < len(s.b) {
		s.fail("expected the end of the line")
	}
	return s.err
}

// key returns a member's name, valid until the next string is read.
func (s *scanner) key() []byte {
	key := s.text()
	s.expect(':')
	return key
}

// text returns a string's value, valid until the next string is read.
func (s *scanner) text() []byte {
	s.expect('"')
	from := s.i
	s.i += plainPrefix(s.b[from:])
	value := s.b[from:s.i]
	if s.i < len(s.b) && s.b[s.i] == '\\' {
		s.scratch = append(s.scratch[:0], value...)
		for s.i < len(s.b) && s.b[s.i] == '\\' {
			s.scratch = utf8.AppendRune(s.scratch, s.escape())
			n := plainPrefix(s.b[s.i:])
			s.scratch = append(s.scratch, s.b[s.i:s.i+n]...)
			s.i += n
		}
		value = s.scratch
	}
	if s.i == len(s.b) || s.b[s.i] != '"' || !utf8.Valid(value) {
		s.fail("expected a string of UTF-8 with its closing quote")
		return nil
	}
	s.i++
	return value
}

// escape reads what a backslash starts. Half a surrogate pair is U+FFFD, as it
// is to encoding/json and jq.
func (s *scanner) escape() rune {
	if r, ok := hexEscape(s.b[s.i:]); ok {
		s.i += 6
		if !utf16.IsSurrogate(r) {
			return r
		}
		low, _ := hexEscape(s.b[s.i:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			s.i += 6
		}
		return r
	}
	if s.i+1 < len(s.b) {
		if k := strings.IndexByte(`n"\t/bfr`, s.b[s.i+1]); k >= 0 {
			s.i += 2
			return rune("\n\"\\\t/\b\f\r"[k])
		}
	}
	s.fail("expected an escape")
	return 0
}

func hexEscape(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}

// skipText passes a string without looking at what it holds.
func (s *scanner) skipText() {
	s.expect('"')
	for {
		n := bytes.IndexByte(s.b[s.i:], '"')
		if n < 0 {
			s.fail("expected a closing quote")
			return
		}
		slashes := 0
		for slashes < n && s.b[s.i+n-1-slashes] == '\\' {
			slashes++
		}
		if s.i += n + 1; slashes%2 == 0 {
			return
		}
	}
}

// skipNumbers passes an array of numbers. It refuses a quote inside, so that
// no member can hide there from a reader that skips.
func (s *scanner) skipNumbers() {
	s.expect('[')
	n := bytes.IndexByte(s.b[s.i:], ']')
	if n < 0 || bytes.IndexByte(s.b[s.i:s.i+n], '"') >= 0 {
		s.fail("expected an array of numbers")
		return
	}
	s.i += n + 1
}

// object returns the bytes of an object, having only matched its braces.
func (s *scanner) object() []byte {
	s.expect('{')
	from := s.i - 1
	for depth := 1; s.i < len(s.b); {
		switch s.b[s.i] {
		case '"':
			s.skipText()
			continue
		case '{':
			depth++
		case '}':
			depth--
		}
		if s.i++; depth == 0 {
			return s.b[from:s.i]
		}
	}
	s.fail("expected '}'")
	return nil
}

// repeats passes the given value, and reports true, if it comes next.
func (s *scanner) repeats(value []byte) bool {
	if len(value) == 0 || !bytes.HasPrefix(s.b[s.i:], value) {
		return false
	}
	s.i += len(value)
	return true
}

func (s *scanner) integer(low, high int64) int64 {
	negative := s.accept('-')
	from := s.i
	var n int64
	for ; s.i < len(s.b) && s.b[s.i]-'0' <= 9; s.i++ {
		n = n*10 + int64(s.b[s.i]-'0')
	}
	if negative {
		n = -n
	}
	if digits := s.i - from; digits == 0 || digits > 18 || digits > 1 && s.b[from] == '0' || n < low || n > high {
		s.i = from
		s.fail("expected a whole number from %d to %d", low, high)
		return 0
	}
	return n
}

func (s *scanner) float() float64 {
	s.peek()
	from := s.i
	s.acceptAny("-")
	ok := s.acceptAny("0") || s.digits()
	if s.acceptAny(".") {
		ok = s.digits() && ok
	}
	if s.acceptAny("eE") {
		s.acceptAny("+-")
		ok = s.digits() && ok
	}
	if ok && s.i == from+1 {
		return float64(s.b[from] - '0')
	}
	f, err := strconv.ParseFloat(string(s.b[from:s.i]), 64)
	if !ok || err != nil {
		s.fail("expected a number")
	}
	return f
}

func (s *scanner) acceptAny(set string) bool {
	if s.i == len(s.b) || s.b[s.i] != set[0] && s.b[s.i] != set[len(set)-1] {
		return false
	}
	s.i++
	return true
}

func (s *scanner) digits() bool {
	from := s.i
	for s.i < len(s.b) && s.b[s.i]-'0' <= 9 {
		s.i++
	}
	return s.i > from
}

// intern returns b as a string, allocating once for a short value that recurs.
func (s *scanner) intern(b []byte) string {
	if name, ok := s.names[string(b)]; ok {
		return name
	}
	name := string(b)
	if s.names == nil {
		s.names = map[string]string{}
	}
	if len(s.names) < 4096 && len(name) <= 256 {
		s.names[name] = name
	}
	return name
}

// arena makes strings that are never overwritten, many to one allocation, so
// that a caller may keep an id or a text while a pass allocates almost nothing.
type arena struct {
	block strings.Builder
}

func (a *arena) string(b []byte) string {
	const blockSize = 32 << 10
	if len(b) > blockSize/4 {
		return string(b)
	}
	if a.block.Cap()-a.block.Len() < len(b) {
		a.block = strings.Builder{}
		a.block.Grow(blockSize)
	}
	from := a.block.Len()
	a.block.Write(b)
	return a.block.String()[from:]
}
