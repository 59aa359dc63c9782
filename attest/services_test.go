package attest

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	openapi "github.com/go-openapi/runtime"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

const testIssuer = "https://issuer.example"

// services is a Fulcio, a Rekor and a timestamp authority on loopback. They
// speak the real protocols, over the keys and log of sigstore-go's test CA.
type services struct {
	t                      testing.TB
	url                    string
	timestampURL, rootPath string
	root                   *TrustedRoot

	log                     *ca.VirtualSigstore
	fulcio                  *root.FulcioCertificateAuthority
	authority               *root.SigstoreTimestampingAuthority
	fulcioKey, authorityKey *ecdsa.PrivateKey

	lifetime     atomic.Int64
	certificates atomic.Int32
	down         atomic.Bool
}

func newServices(t testing.TB) *services {
	t.Helper()
	s := &services{t: t}
	s.lifetime.Store(int64(10 * time.Minute))
	top, topKey, err := ca.GenerateRootCa()
	check(t, err)
	issuing, issuingKey, err := ca.GenerateFulcioIntermediate(top, topKey)
	check(t, err)
	stamping, stampingKey, err := ca.GenerateTSAIntermediate(top, topKey)
	check(t, err)
	s.fulcioKey = issuingKey
	s.authorityKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	leaf, err := ca.GenerateTSALeafCert(time.Now().Add(-time.Minute), s.authorityKey, stamping, stampingKey)
	check(t, err)
	since := time.Now().Add(-time.Hour)
	s.fulcio = &root.FulcioCertificateAuthority{Root: top, Intermediates: []*x509.Certificate{issuing}, ValidityPeriodStart: since}
	s.authority = &root.SigstoreTimestampingAuthority{Root: top, Intermediates: []*x509.Certificate{stamping}, Leaf: leaf, ValidityPeriodStart: since}
	s.log, err = ca.NewVirtualSigstore()
	check(t, err)

	mux := http.NewServeMux()
	mux.Handle("POST /api/v2/signingCert", s.handler(s.certify))
	mux.Handle("POST /api/v1/log/entries", s.handler(s.record))
	mux.Handle("POST /timestamp", s.handler(s.stamp))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url, s.timestampURL = server.URL, server.URL+"/timestamp"
	s.root, s.rootPath = s.trust(s.log.RekorLogs(), nil)
	return s
}

// trust writes a trusted root with the two authorities and the given logs.
func (s *services) trust(logs, certificateLogs map[string]*root.TransparencyLog) (*TrustedRoot, string) {
	for _, set := range []map[string]*root.TransparencyLog{logs, certificateLogs} {
		for id, log := range set {
			log.ID, _ = hex.DecodeString(id)
		}
	}
	material, err := root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{s.fulcio}, certificateLogs, []root.TimestampingAuthority{s.authority}, logs)
	check(s.t, err)
	data, err := material.MarshalJSON()
	check(s.t, err)
	path := filepath.Join(s.t.TempDir(), "trusted_root.json")
	check(s.t, os.WriteFile(path, data, 0o644))
	trusted, err := LoadTrustedRoot(path)
	check(s.t, err)
	return trusted, path
}

func (s *services) handler(serve func(http.ResponseWriter, *http.Request, []byte) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if s.down.Load() {
			http.Error(w, "closed", http.StatusForbidden)
		} else if err != nil {
			s.t.Error(err)
		} else if err := serve(w, r, body); err != nil {
			s.t.Errorf("%s: %v", r.URL, err)
		}
	}
}

func token(email string) func(context.Context) (string, error) {
	claims := fmt.Sprintf(`{"sub": %q, "email": %[1]q, "email_verified": true}`, email)
	return func(context.Context) (string, error) {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".", nil
	}
}

func (s *services) options(email string) Keyless {
	return Keyless{Token: token(email), FulcioURL: s.url, RekorURL: s.url, Root: s.root}
}

func (s *services) signer(options Keyless) *Signer {
	signer, err := NewKeylessSigner(context.Background(), options)
	check(s.t, err)
	return signer
}

func (s *services) certify(w http.ResponseWriter, r *http.Request, body []byte) error {
	var request struct {
		PublicKeyRequest struct{ PublicKey struct{ Content string } }
	}
	var claims struct{ Email string }
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(r.Header.Get("Authorization"), ".")[1])
	if err := json.Unmarshal(payload, &claims); err != nil {
		return err
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey([]byte(request.PublicKeyRequest.PublicKey.Content))
	if err != nil {
		return err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		SerialNumber: big.NewInt(int64(s.certificates.Add(1))), EmailAddresses: []string{claims.Email},
		NotBefore: time.Now().Add(-time.Second), NotAfter: time.Now().Add(time.Duration(s.lifetime.Load())),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}, Value: []byte(testIssuer)}},
	}, s.fulcio.Intermediates[0], key, s.fulcioKey)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, `{"signedCertificateEmbeddedSct": {"chain": {"certificates": [%q]}}}`, cryptoutils.PEMEncode(cryptoutils.CertificatePEMType, der))
	return err
}

func (s *services) record(w http.ResponseWriter, r *http.Request, body []byte) error {
	proposed, err := models.UnmarshalProposedEntry(bytes.NewReader(body), openapi.JSONConsumer())
	if err != nil {
		return err
	}
	entry, err := types.CreateVersionedEntry(proposed)
	if err != nil {
		return err
	}
	canonical, err := types.CanonicalizeEntry(r.Context(), entry)
	if err != nil {
		return err
	}
	logged := tlog.RekorPayload{Body: base64.StdEncoding.EncodeToString(canonical), IntegratedTime: time.Now().Unix()}
	if logged.LogID, err = s.log.RekorLogID(); err != nil {
		return err
	}
	var proof models.LogEntryAnonVerification
	if proof.SignedEntryTimestamp, err = s.log.RekorSignPayload(logged); err != nil {
		return err
	}
	if proof.InclusionProof, err = s.log.GetInclusionProof(canonical); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", "entry")
	w.WriteHeader(http.StatusCreated)
	return json.NewEncoder(w).Encode(models.LogEntry{"entry": {
		Body: logged.Body, IntegratedTime: &logged.IntegratedTime, LogID: &logged.LogID, LogIndex: &logged.LogIndex, Verification: &proof,
	}})
}

func (s *services) stamp(w http.ResponseWriter, _ *http.Request, body []byte) error {
	request, err := timestamp.ParseRequest(body)
	if err != nil {
		return err
	}
	stamp := timestamp.Timestamp{
		HashAlgorithm: request.HashAlgorithm, HashedMessage: request.HashedMessage, Time: time.Now(),
		Policy: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 2},
	}
	response, err := stamp.CreateResponseWithOpts(s.authority.Leaf, s.authorityKey, crypto.SHA256)
	if err == nil {
		_, err = w.Write(response)
	}
	return err
}
