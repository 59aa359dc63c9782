package attest

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"
)

func statementNames() []string {
	return []string{sealName, entryPath(1), entryPath(2), entryPath(3)}
}

// FuzzStoredFile holds that no other bytes verify in a statement's place.
func FuzzStoredFile(f *testing.F) {
	key, err := LoadPublicKey("testdata/good.pub")
	check(f, err)
	r := (&run{t: f, dir: "testdata/good", signer: &Signer{public: key}}).clone(f)
	names, good := statementNames(), r.snapshot()
	for i, name := range names {
		f.Add(uint8(i), []byte(good[name]))
	}
	keyless, err := os.ReadFile("testdata/keyless/" + sealName)
	check(f, err)
	f.Add(uint8(0), keyless)
	trusted, err := LoadTrustedRoot("testdata/trusted_root.json")
	check(f, err)
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		r.t = t
		name := names[int(which)%len(names)]
		r.write(name, string(data))
		defer r.write(name, good[name])
		_, faults := r.verify(TrustKeys(key, Identity(ci, testIssuer, trusted)))
		if unchanged := string(data) == good[name]; unchanged != (len(faults) == 0) {
			t.Errorf("unchanged: %t; faults: %v", unchanged, faults)
		}
	})
}

// FuzzSignedStatement gives the fuzzer the key: whatever is signed, a bundle
// that verifies names only files that it holds.
func FuzzSignedStatement(f *testing.F) {
	r := newRun(f, memorySigner(f))
	r.add(r.planEntry(1))
	r.step("solo", "result.json", "{}")
	names, good := statementNames(), r.finish().snapshot()
	for i, name := range names {
		f.Add(uint8(i), r.envelope(name).DSSE.Payload)
	}
	f.Fuzz(func(t *testing.T, which uint8, payload []byte) {
		r.t = t
		for _, name := range names {
			r.write(name, good[name])
		}
		seq := int(which) % len(names)
		signed, err := r.signer.sign(t.Context(), payload)
		check(t, err)
		if r.store(names[seq], signed); seq > 0 {
			r.mend(seq)
		}
		b, faults, err := Verify(t.Context(), r.dir, TrustKeys(r.signer.Public()))
		if err != nil && newerFormat(payload) == "" {
			t.Fatal(err)
		} else if err != nil || len(faults) > 0 {
			return
		}
		for _, e := range b.Entries {
			if slices.ContainsFunc(e.Files, func(file File) bool { return good[file.Path] == "" }) {
				t.Errorf("verified with the files %v", e.Files)
			}
		}
		_, err = r.open()
		check(t, err)
	})
}

// FuzzEnvelopeShortcut holds the fast reader to the strict one.
func FuzzEnvelopeShortcut(f *testing.F) {
	seal, err := os.ReadFile("testdata/good/" + sealName)
	check(f, err)
	if _, ok := cutEnvelope(seal); !ok {
		f.Fatal("what we write does not take the shortcut")
	}
	f.Add(seal)
	f.Add(bytes.Replace(seal, []byte(`"payload":"`), []byte("\"payload\":\"\r\n\r\n"), 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		if fast, ok := cutEnvelope(data); ok {
			var strict envelope
			if err := decode(data, &strict); err != nil || !reflect.DeepEqual(fast, strict) {
				t.Errorf("%+v, but strictly %+v, %v", fast, strict, err)
			}
		}
	})
}

func FuzzListing(f *testing.F) {
	f.Add(formatListing([]File{{"steps/a/1/a b", testIdentity}, {"steps/a/1/c", testIdentity}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if files, fault := parseListing("listing", data); fault == nil && string(formatListing(files)) != string(data) {
			t.Errorf("read as %v", files)
		}
	})
}
