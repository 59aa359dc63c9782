package attest

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

var freeze = flag.Bool("freeze", false, "write testdata anew; a released format's bundles must instead stay as they are")

// vector is a bad bundle, as its difference from testdata/good.
type vector struct {
	Expect []string          `json:"expect"`
	Remove []string          `json:"remove,omitempty"`
	Write  map[string]string `json:"write,omitempty"`
}

func TestFrozenBundles(t *testing.T) {
	if *freeze {
		freezeBundles(t)
	}
	key, err := LoadPublicKey("testdata/good.pub")
	check(t, err)
	good := &run{t: t, dir: "testdata/good", signer: &Signer{public: key}}
	good.expect()

	trusted, err := LoadTrustedRoot("testdata/trusted_root.json")
	check(t, err)
	(&run{t: t, dir: "testdata/keyless", signer: &Signer{public: Identity(ci, testIssuer, trusted)}}).expect()

	for name := range damages {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile("testdata/bad/" + name + ".json")
			check(t, err)
			var v vector
			check(t, json.Unmarshal(data, &v))
			r := good.clone(t)
			for _, path := range v.Remove {
				r.remove(path)
			}
			for path, content := range v.Write {
				r.write(path, content)
			}
			r.expect(v.Expect...)
		})
	}
}

func freezeBundles(t *testing.T) {
	out := &run{t: t, dir: "testdata"}
	for _, name := range []string{"good", "keyless", "bad"} {
		out.remove(name)
	}
	good, s := newRun(t, memorySigner(t)).study(), newServices(t)
	check(t, os.CopyFS("testdata/good", os.DirFS(good.dir)))
	public, err := good.signer.key.PublicKey()
	check(t, err)
	pem, err := cryptoutils.MarshalPublicKeyToPEM(public)
	check(t, err)
	out.write("good.pub", string(pem))

	options := s.options(ci)
	options.TimestampURL = s.timestampURL
	check(t, os.CopyFS("testdata/keyless", os.DirFS(oneEntry(t, s.signer(options)).dir)))
	out.write("trusted_root.json", (&run{t: t, dir: filepath.Dir(s.rootPath)}).read(filepath.Base(s.rootPath)))

	before := good.snapshot()
	for name, damage := range damages {
		r := good.clone(t)
		damage.do(r)
		v := vector{Expect: damage.want, Write: r.snapshot()}
		for path, content := range before {
			if now, ok := v.Write[path]; !ok {
				v.Remove = append(v.Remove, path)
			} else if now == content {
				delete(v.Write, path)
			}
		}
		slices.Sort(v.Remove)
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		check(t, encoder.Encode(v))
		out.write("bad/"+name+".json", text.String())
	}
}
