// Package attest writes and checks the signed record of a study.
//
// A bundle is a folder. Its ledger is a chain of in-toto statements, each in a
// Sigstore bundle, that name the folder's files by digest; its seal names the
// end of that chain. docs/bundle.md specifies the format.
//
// To check a bundle, make a [Policy] with [TrustKeys] or [ParsePolicy] and call
// [Verify]. To write one, call [OpenLedger], then [HashFiles] and
// [Ledger.Append] for each entry, and [Ledger.Seal] at the end.
//
// This package shows who signed which bytes, and in what order. That the
// figures follow from the records is checked by `study verify`, on top of it.
package attest
