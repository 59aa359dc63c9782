package attest

import (
	"strings"

	"github.com/opencontainers/go-digest"
)

const (
	resultPath  = "steps/solo/1/result.json"
	recordsPath = "steps/solo/1/records-0000.jsonl.zst"
	pointer     = lfsPrefix + "v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n"
)

func faultsAt(pairs ...string) (faults []string) {
	for i := 0; i < len(pairs); i += 2 {
		faults = append(faults, pairs[i]+" "+pairs[i+1])
	}
	return faults
}

// otherRun is the same study under the same key, with another figure.
func (r *run) otherRun() *run {
	other := newRun(r.t, r.signer)
	other.add(other.planEntry(1))
	other.step("solo", "result.json", "{\"score\": 0.9}\n")
	other.step("gate", "result.json", "{\"pass\": true}\n")
	return other.finish()
}

// damages are done to the bundle of run.study, and name each fault that they
// must cause. testdata/bad holds them frozen.
var damages = map[string]struct {
	do   func(*run)
	want []string
}{
	"file-changed":  {func(r *run) { r.edit(resultPath, "0.5", "0.9") }, faultsAt(FileChanged, resultPath)},
	"file-removed":  {func(r *run) { r.remove(recordsPath) }, faultsAt(FileMissing, recordsPath)},
	"file-of-other": {func(r *run) { r.write(resultPath, r.otherRun().read(resultPath)) }, faultsAt(FileChanged, resultPath)},
	"file-renamed": {func(r *run) {
		r.write("steps/gate/1/other.json", r.read("steps/gate/1/result.json"))
		r.remove("steps/gate/1/result.json")
	}, faultsAt(FileUnsigned, "steps/gate/1/other.json", FileMissing, "steps/gate/1/result.json")},
	"files-added": {func(r *run) {
		for _, name := range []string{"steps/solo/2/result.json", "plans/.hidden", "ledger/6.sigstore.json", listingPath(3)} {
			r.write(name, "{}")
		}
	}, faultsAt(FileUnsigned, "steps/solo/2/result.json", FileUnsigned, "plans/.hidden", FileUnsigned, "ledger/6.sigstore.json", FileUnsigned, listingPath(3))},
	"line-endings":       {func(r *run) { r.write(resultPath, strings.ReplaceAll(r.read(resultPath), "\n", "\r\n")) }, faultsAt(LineEndings, resultPath)},
	"line-endings-cover": {func(r *run) { r.write(resultPath, "{\r\n  \"score\": 0.9\r\n}\r\n") }, faultsAt(FileChanged, resultPath)},
	"lfs-pointers": {func(r *run) {
		r.write(recordsPath, pointer)
		r.write(sealName, pointer)
	}, faultsAt(LFSPointer, recordsPath, LFSPointer, sealName)},

	"ledger-gap": {func(r *run) { r.remove(entryPath(4)) }, faultsAt(EntryMissing, entryPath(4))},
	"ledger-cut": {func(r *run) {
		r.remove(entryPath(4))
		r.remove(entryPath(5))
		r.remove("steps/gate")
	}, faultsAt(EntryMissing, entryPath(4))},
	"ledger-cut-unsealed": {func(r *run) {
		for _, name := range []string{entryPath(4), entryPath(5), "steps/gate", sealName} {
			r.remove(name)
		}
	}, faultsAt(SealMissing, sealName)},
	"ledger-reordered": {func(r *run) {
		second, fourth := r.read(entryPath(2)), r.read(entryPath(4))
		r.write(entryPath(2), fourth)
		r.write(entryPath(4), second)
	}, faultsAt(ChainBroken, entryPath(2), ChainBroken, entryPath(2), ChainBroken, entryPath(4), ChainBroken, entryPath(4))},
	"entry-of-other": {func(r *run) { r.write(entryPath(4), r.otherRun().read(entryPath(4))) }, faultsAt(ChainBroken, entryPath(3), ChainBroken, entryPath(4))},
	"entry-edited":   {func(r *run) { r.tamper(entryPath(5), "podman", "podman "); r.mend(5) }, faultsAt(SignatureInvalid, entryPath(5))},
	"entry-signed-alone": {func(r *run) {
		signed := digest.FromString(r.read(resultPath))
		r.edit(resultPath, "0.5", "0.9")
		r.resign(entryPath(3), signed.Encoded(), digest.FromString(r.read(resultPath)).Encoded())
	}, faultsAt(ChainBroken, entryPath(3))},
	"entry-unparsable": {func(r *run) { r.write(entryPath(4), "{"); r.remove(resultPath) }, faultsAt(Malformed, entryPath(4), ChainBroken, entryPath(4), FileMissing, resultPath)},
	"seal-of-other":    {func(r *run) { r.write(sealName, r.otherRun().read(sealName)) }, faultsAt(SealMismatch, entryPath(5))},
	"seal-incomplete":  {func(r *run) { r.resign(sealName, "true", "false") }, faultsAt(SealIncomplete, sealName)},
	"seal-behind": {func(r *run) {
		seal := r.read(sealName)
		r.step("extra")
		r.write(sealName, seal)
	}, faultsAt(SealMismatch, sealName)},
	"attempt-open": {func(r *run) {
		r.add(startEntry("extra", 1, 1))
		r.resign(sealName, "false", "true")
	}, faultsAt(AttemptOpen, "steps/extra/1")},

	"wrong-key": {func(r *run) {
		r.signer = memorySigner(r.t)
		r.forge(1, "test", "test")
	}, faultsAt(SignerUntrusted, sealName)},
	"wrong-key-right-hint": {func(r *run) {
		trusted := r.signer.public
		r.signer = memorySigner(r.t)
		r.signer.public = trusted
		r.resign(sealName, "true", "true")
	}, faultsAt(SignatureInvalid, sealName)},
	"signature-twice": {func(r *run) {
		e := r.envelope(sealName)
		e.DSSE.Signatures = append(e.DSSE.Signatures, e.DSSE.Signatures...)
		r.store(sealName, e)
	}, faultsAt(Malformed, sealName)},
	"signature-absent": {func(r *run) {
		e := r.envelope(sealName)
		e.DSSE.Signatures = []dsseSignature{}
		r.store(sealName, e)
	}, faultsAt(Malformed, sealName)},

	"type-of-media":     {func(r *run) { r.edit(sealName, "v0.3", "v0.4") }, faultsAt(WrongType, sealName)},
	"type-of-payload":   {func(r *run) { r.edit(sealName, payloadType, "text/plain") }, faultsAt(WrongType, sealName)},
	"type-of-statement": {func(r *run) { r.forge(4, "Statement/v1", "Statement/v0.1") }, faultsAt(WrongType, entryPath(4))},
	"type-of-predicate": {func(r *run) { r.forge(4, startType, planType) }, faultsAt(WrongType, entryPath(4))},
	"type-of-build":     {func(r *run) { r.forge(5, outcomeType, "https://builder.example/v1") }, faultsAt(WrongType, entryPath(5))},
	"type-of-seal":      {func(r *run) { r.resign(sealName, sealType, "https://spdx.dev/Document") }, faultsAt(WrongType, sealName)},
	"entry-as-seal":     {func(r *run) { r.write(sealName, r.read(entryPath(5))) }, faultsAt(WrongType, sealName)},

	"normalised-payload": {func(r *run) { r.tamper(sealName, `"length":`, `"length": `) }, faultsAt(SignatureInvalid, sealName)},
	"normalised-entry":   {func(r *run) { r.edit(entryPath(2), "{", "{\n") }, faultsAt(ChainBroken, entryPath(2))},
	"normalised-seal":    {func(r *run) { r.write(sealName, r.read(sealName)+"\n") }, faultsAt(Malformed, sealName)},
	"key-twice":          {func(r *run) { r.resign(sealName, `"complete":true`, `"complete":false,"complete":true`) }, faultsAt(Malformed, sealName)},
	"key-twice-outside": {func(r *run) {
		r.edit(entryPath(4), `"payload":`, `"payload":"e30=","payload":`)
		r.mend(4)
	}, faultsAt(Malformed, entryPath(4))},
	"key-in-other-case":    {func(r *run) { r.forge(4, `"predicate":`, `"Predicate":`) }, faultsAt(Malformed, entryPath(4))},
	"json-too-deep":        {func(r *run) { r.forge(4, `"8"`, strings.Repeat("[", 128)+strings.Repeat("]", 128)) }, faultsAt(LimitExceeded, entryPath(4))},
	"provenance-disagrees": {func(r *run) { r.forge(5, "runtime:podman", "runtime:host") }, faultsAt(Malformed, entryPath(5))},

	"path-leaves": {func(r *run) {
		r.forge(5, "steps/gate/1/result.json", "steps/gate/1/../../../../outside")
		r.remove("steps/gate")
	}, faultsAt(PathUnsafe, entryPath(5))},
	"path-absolute": {func(r *run) {
		r.forge(5, "steps/gate/1/result.json", "/outside")
		r.remove("steps/gate")
	}, faultsAt(PathUnsafe, entryPath(5))},
	"path-of-other-step": {func(r *run) {
		r.forge(5, "steps/gate/1/result.json", "steps/solo/1/gate.json")
		r.write("steps/solo/1/gate.json", r.read("steps/gate/1/result.json"))
		r.remove("steps/gate")
	}, faultsAt(LedgerInvalid, entryPath(5))},
	"file-signed-two-ways": {func(r *run) {
		r.forge(4, r.entries[0].Files[0].Digest.Encoded(), testIdentity.Encoded())
	}, faultsAt(LedgerInvalid, entryPath(4))},
	"outcome-without-start": {func(r *run) { r.forge(4, `"gate"`, `"other"`) }, faultsAt(LedgerInvalid, entryPath(5), AttemptOpen, "steps/other/1")},
	"plan-skips-a-number": {func(r *run) {
		r.add(r.planEntry(2))
		r.finish().forge(6, `"number":2`, `"number":3`)
	}, faultsAt(LedgerInvalid, entryPath(6))},
}
