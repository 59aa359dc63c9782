package attest

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
)

const (
	mediaType   = "application/vnd.dev.sigstore.bundle.v0.3+json"
	payloadType = "application/vnd.in-toto+json"
)

// envelope is the part of Sigstore's bundle format that we write and accept.
// It is decoded here rather than by protojson, which takes two spellings of
// each field and varies its output from build to build.
type envelope struct {
	MediaType string       `json:"mediaType"`
	Material  material     `json:"verificationMaterial"`
	DSSE      dsseEnvelope `json:"dsseEnvelope"`
}

type material struct {
	PublicKey   *keyHint          `json:"publicKey,omitempty"`
	Certificate *rawCertificate   `json:"certificate,omitempty"`
	LogEntries  []json.RawMessage `json:"tlogEntries,omitempty"`
	Timestamps  *timestamps       `json:"timestampVerificationData,omitempty"`
}

type keyHint struct {
	Hint []byte `json:"hint"`
}

type rawCertificate struct {
	DER []byte `json:"rawBytes"`
}

type timestamps struct {
	RFC3161 []signedTimestamp `json:"rfc3161Timestamps"`
}

type signedTimestamp struct {
	Response []byte `json:"signedTimestamp"`
}

type dsseEnvelope struct {
	Payload     []byte          `json:"payload"`
	PayloadType string          `json:"payloadType"`
	Signatures  []dsseSignature `json:"signatures"`
}

type dsseSignature struct {
	Sig []byte `json:"sig"`
}

// parseEnvelope admits one of each kind of evidence, so that nothing rides
// along unchecked beside the piece that verifies.
func parseEnvelope(path string, data []byte) (*envelope, *Fault) {
	e, ok := cutEnvelope(data)
	if !ok {
		if err := decode(data, &e); err != nil {
			return nil, decodeFault(path, "a Sigstore bundle", err)
		}
	}
	switch m := e.Material; {
	case e.MediaType != mediaType:
		return nil, faultf(WrongType, path, "the media type is %q; expected %q", e.MediaType, mediaType)
	case e.DSSE.PayloadType != payloadType:
		return nil, faultf(WrongType, path, "the payload type is %q; expected %q", e.DSSE.PayloadType, payloadType)
	case len(e.DSSE.Signatures) != 1:
		return nil, faultf(Malformed, path, "%d signatures; expected exactly one", len(e.DSSE.Signatures))
	case (m.PublicKey == nil) == (m.Certificate == nil):
		return nil, faultf(Malformed, path, "expected either a key's hint or a certificate")
	case m.PublicKey != nil && len(m.PublicKey.Hint) != sha256.Size:
		return nil, faultf(Malformed, path, "the key's hint is not a SHA-256 hash")
	case m.PublicKey != nil && len(m.LogEntries) > 0:
		return nil, faultf(Malformed, path, "a transparency log entry beside a key; only keyless statements have one")
	case len(m.LogEntries) > 1:
		return nil, faultf(Malformed, path, "%d transparency log entries; expected at most one", len(m.LogEntries))
	case m.Timestamps != nil && len(m.Timestamps.RFC3161) != 1:
		return nil, faultf(Malformed, path, "%d timestamps; expected exactly one", len(m.Timestamps.RFC3161))
	}
	return &e, nil
}

// keyedFrame is the text around the hint, payload and signature in the
// envelopes that a key signs.
var keyedFrame = [...]string{
	`{"mediaType":"` + mediaType + `","verificationMaterial":{"publicKey":{"hint":"`,
	`"}},"dsseEnvelope":{"payload":"`,
	`","payloadType":"` + payloadType + `","signatures":[{"sig":"`,
	`"}]}}`,
}

// cutEnvelope reads exactly that layout, as decode would but without scanning
// the base64 as JSON first. Every resume reads the whole ledger.
func cutEnvelope(data []byte) (envelope, bool) {
	var fields [len(keyedFrame) - 1][]byte
	for i := range fields {
		rest, framed := bytes.CutPrefix(data, []byte(keyedFrame[i]))
		end := bytes.IndexByte(rest, '"')
		if !framed || end < 0 {
			return envelope{}, false
		}
		var err error
		fields[i], err = base64.StdEncoding.AppendDecode([]byte{}, rest[:end])
		// The decoder skips line endings, which JSON forbids; the lengths then disagree.
		if err != nil || base64.StdEncoding.EncodedLen(len(fields[i])) != end {
			return envelope{}, false
		}
		data = rest[end:]
	}
	if string(data) != keyedFrame[len(fields)] {
		return envelope{}, false
	}
	return keyedEnvelope(fields[0], fields[1], fields[2]), true
}

func keyedEnvelope(hint, payload, sig []byte) envelope {
	return envelope{
		MediaType: mediaType,
		Material:  material{PublicKey: &keyHint{Hint: hint}},
		DSSE:      dsseEnvelope{Payload: payload, PayloadType: payloadType, Signatures: []dsseSignature{{Sig: sig}}},
	}
}

func (e *envelope) signature() []byte { return e.DSSE.Signatures[0].Sig }

// signer returns the ID that the envelope claims. Only verifying proves it.
func (e *envelope) signer() string {
	if e.Material.PublicKey != nil {
		return keyID(e.Material.PublicKey.Hint)
	}
	key, err := certifiedIdentity(e.Material.Certificate.DER)
	if err != nil {
		return "an unreadable certificate"
	}
	return key.id
}
