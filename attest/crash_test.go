package attest

import (
	"bufio"
	"crypto/elliptic"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

func onEachStep(t *testing.T, hook func() error) {
	previous := afterStep
	afterStep = hook
	t.Cleanup(func() { afterStep = previous })
}

// recover closes whatever a kill left open, as a resumed run does.
func (r *run) recover() {
	r.t.Helper()
	if r.reopen().grammar.plan == 0 {
		r.add(r.planEntry(1))
	}
	for _, a := range r.grammar.openAttempts() {
		r.add(outcomeEntry(a.Step, a.Attempt, r.hash(attemptFolder(a))))
	}
	if b := r.finish().expect(); len(b.Other) > 0 || r.read(attributesName) != attributes {
		r.t.Fatalf("left behind: %v", b.Other)
	}
}

func TestEveryStateOfACommitResumes(t *testing.T) {
	r := newRun(t, memorySigner(t))
	var states []*run
	onEachStep(t, func() error {
		states = append(states, r.clone(t))
		return nil
	})
	r.add(r.planEntry(1))
	r.step("solo", "result.json", "{}")
	r.finish()
	onEachStep(t, func() error { return nil })
	if len(states) != 16 {
		t.Fatalf("%d states; want two for each file: the attributes, three entries and four seals", len(states))
	}
	for _, state := range states {
		state.recover()
	}
}

func TestSealAloneSweepsAKilledAppend(t *testing.T) {
	r := newRun(t, memorySigner(t)).study()
	before := r.snapshot()
	r.write(listingPath(6), "a listing whose entry never came")
	for i := range maxPending {
		r.write(filepath.Base(r.temp(i)), "half a statem")
	}
	if !maps.Equal(before, r.reopen().finish().snapshot()) {
		t.Errorf("left behind: %v", r.expect().Other)
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	r := newRun(t, memorySigner(t))
	r.add(r.planEntry(1))
	r.add(startEntry("many", 1, 1))
	outcome, before := outcomeEntry("many", 1, r.manyFiles("many")), r.snapshot()
	// Three writes, then the renames of the listing and the entry. After the seal's it is too late to fail.
	for fail := 1; fail <= 5; fail++ {
		step := 0
		onEachStep(t, func() error {
			if step++; step == fail {
				return syscall.ENOSPC
			}
			return nil
		})
		if err := r.Append(t.Context(), outcome); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("step %d: %v", fail, err)
		}
		if !maps.Equal(before, r.snapshot()) || len(r.Entries()) != 2 || outcome.Seq != 0 {
			t.Fatalf("a failure at step %d changed the ledger", fail)
		}
	}
	r.add(outcome)
	r.finish().expect()
}

const victimVariable = "STUDY_TEST_APPEND_TO"

// appendUntilKilled prints each entry's number once Append has returned.
func appendUntilKilled(t *testing.T, dir string) {
	signer, err := LoadSigner(dir+".key", nil)
	check(t, err)
	r := (&run{t: t, dir: dir, signer: signer}).reopen()
	for range 1000 {
		attempt := r.grammar.attempts["solo"] + 1
		fmt.Println(r.add(startEntry("solo", attempt, 1)).Seq)
		fmt.Println(r.add(outcomeEntry("solo", attempt, nil)).Seq)
		check(t, r.Seal(t.Context(), len(r.grammar.open) == 0))
	}
}

func TestKilledProcessResumes(t *testing.T) {
	if dir := os.Getenv(victimVariable); dir != "" {
		appendUntilKilled(t, dir)
		return
	}
	r := newRun(t, memorySigner(t))
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	check(t, err)
	check(t, os.WriteFile(r.dir+".key", private, 0o600))
	r.signer, err = LoadSigner(r.dir+".key", nil)
	check(t, err)
	r.recover()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 10 {
		victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), victimVariable+"="+r.dir)
		out, err := victim.StdoutPipe()
		check(t, err)
		check(t, victim.Start())
		acknowledged, lines := 0, bufio.NewScanner(out)
		for first := true; lines.Scan(); first = false {
			if _, err := fmt.Sscan(lines.Text(), &acknowledged); err != nil {
				t.Errorf("the process said: %s", strings.TrimSpace(lines.Text()))
			}
			if first {
				time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
				_ = victim.Process.Kill()
			}
		}
		_ = victim.Wait()
		if kept := len(r.reopen().Entries()); acknowledged == 0 || kept < acknowledged {
			t.Fatalf("%d entries were acknowledged and %d kept", acknowledged, kept)
		}
		if round%2 == 1 { // Every other time, the next process finds what the kill left.
			r.recover()
		}
	}
}
