package examples

import "testing"

// The bundle was signed on a GPU and cannot be made again here, so every later derivation must still give its figures.
func TestTheShippedBundleVerifiesWithItsKeyAlone(t *testing.T) {
	u := userOf(t, "signed")
	u.Study(0, "verify", "record.tar.zst", "--key", "signer.pub").Says("VERIFIED", "heat.record   candidate", "final.record  promoted")

	u.Study(0, "keygen", "other")
	u.Study(1, "verify", "record.tar.zst", "--key", "other.pub")
}
