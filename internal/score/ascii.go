package score

import (
	"bytes"
	"unicode/utf8"
)

// A spelling gives each byte its tidy form in the low byte, and sets isBlank
// for white space.
type spelling [256]uint16

const isBlank = 1 << 8

var asWritten, lowerCase = spell(0), spell('a' - 'A')

func spell(shift uint16) (s spelling) {
	for c := range uint16(len(s)) {
		switch s[c] = c; {
		case c == ' ' || '\t' <= c && c <= '\r':
			s[c] = ' ' | isBlank
		case 'A' <= c && c <= 'Z':
			s[c] += shift
		}
	}
	return s
}

// tidyASCII is tidy in one pass, for the plain text that most replies are. It
// does not branch on white space, whose place no processor can predict.
func tidyASCII(s string, as *spelling) (string, bool) {
	var room [2048]byte
	out := room[:]
	if len(s) > len(out) {
		out = make([]byte, len(s))
	}
	n, seen, before := 0, uint16(0), uint16(isBlank)
	for i := range len(s) {
		c := as[s[i]]
		out[n] = byte(c)
		n += 1 - int(c&before>>8)
		seen, before = seen|c, c
	}
	if seen&utf8.RuneSelf != 0 {
		return "", false
	}
	return string(bytes.TrimSuffix(out[:n], []byte{' '})), true
}
