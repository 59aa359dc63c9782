// Package steps defines what one attempt of a step is given. Each kind of step
// is a package below this one, with up to two entry points:
//
//	Observe(ctx, job) error   touches the world and writes raw records in job.Dir
//	Derive(job, out) error    is pure: it reads records and writes results to out
//
// A run calls both inside a container. Verification calls Derive again, in
// its own process, and compares what it writes with what was signed.
package steps

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/secret"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

// ErrServerLost ends an attempt that a later one can continue: the server
// exited, hung, or was in no state to answer for too long.
var ErrServerLost = errors.New("the server stopped answering")

// CrashError names the row that made a server exit or hang.
type CrashError string

func (e CrashError) Error() string { return string(e) }

// ErrMismatch marks records that observing could not have left for their step.
var ErrMismatch = errors.New("its records are not those of its plan")

// Job describes one attempt. Its paths are valid where the job is read.
type Job struct {
	ID      string     `json:"id"`
	Attempt int        `json:"attempt"`
	Step    *plan.Step `json:"step"`
	// Dir is this attempt's folder.
	Dir string `json:"dir"`
	// Inherited lists, oldest first, the attempts whose records this continues.
	Inherited []record.Folder `json:"inherited,omitempty"`
	// Again says that the last of Inherited finished, and that this attempt only
	// derives again from what that one observed.
	Again bool `json:"again,omitempty"`
	// Signed is the folder of the attempt's signed result, where that is not Dir.
	Signed string `json:"-"`
	// Suite is the file of the step's own suite, or of the one whose records it scores.
	// It is empty unless the file of its shots, if they have one, is at hand too.
	Suite string `json:"suite,omitempty"`
	Shots string `json:"shots,omitempty"`
	// Images is the folder of the images that the suite's rows name, for Observe only.
	Images string `json:"images,omitempty"`
	// File is the file that a records or scores step imports.
	File string `json:"file,omitempty"`
	// Replay is the folder of recorded calls that stand in for a program's server.
	Replay string `json:"replay,omitempty"`
	// Door is the folder in which a gateway is handed its listening socket, and
	// DoorKey the API key that it demands, if any.
	Door    string `json:"door,omitempty"`
	DoorKey string `json:"door_key,omitempty"`
	// Private says that its records or outputs are withheld, so its result may not quote them.
	Private bool `json:"private,omitempty"`
	// Server is the running server, for Observe only.
	Server *Server `json:"server,omitempty"`
	// Served is the plan of the server that the step sends requests to.
	Served *plan.Serve `json:"served,omitempty"`
	// Beside holds the plans of the servers that start with it, in the order in which it names them.
	Beside []*plan.Serve `json:"beside,omitempty"`
	// Repetition limits Observe to one repetition; zero is all that are left.
	Repetition int `json:"repetition,omitempty"`
	// Only and Index are those of [Job.Set], for a job that stands for some of a search's trials.
	Only  []int        `json:"-"`
	Index record.Index `json:"-"`
	// Turns holds, by attempt, the one repetition that each of its turns may send.
	Turns map[int]int `json:"turns,omitempty"`
	// Live lists the checks of the plan that name this measurement.
	Live []*plan.Call `json:"live,omitempty"`
	// Inputs holds, by id, every step that this one reads.
	Inputs map[string]*Input `json:"inputs,omitempty"`
	// Runs lists every attempt of the measurements that an analysis reads.
	Runs []result.Attempt `json:"runs,omitempty"`

	// Secrets must not be stored, should a server repeat one. Only Observe is told them.
	Secrets secret.Values `json:"-"`
	// Progress, if set, is told how many requests have a record. A total of
	// zero is unknown.
	Progress func(done, total int) `json:"-"`
	// Stored, if set, is told how many more records have been synced into Dir.
	Stored func(records int) `json:"-"`
	// Tell, if set, is told what the step is doing, where its progress does not show that.
	Tell func(detail string) `json:"-"`
	// Digest, if set, is filled as the job reads its own records.
	Digest *record.Digest `json:"-"`
	// Held, if set, may have those records in memory.
	Held *record.Held `json:"-"`
}

// Yields reports whether the attempt is a turn that another will follow, so that
// it derives no result.
func (job *Job) Yields() bool {
	repetition := job.Turns[job.Attempt]
	return repetition > 0 && repetition < job.Step.Sends().Repetitions
}

// Set returns the records that the job inherits, then its own, without scores.
func (job *Job) Set() record.Set {
	own := record.Folder{Attempt: job.Attempt, Dir: job.Dir}
	sends := job.Step.Sends()
	return record.Set{
		Folders: append(slices.Clone(job.Inherited), own),
		Whole:   sends != nil && sends.TimedAsWhole(),
		Only:    job.Only,
		Index:   job.Index,
		Fills:   job.Digest,
		Held:    job.Held,
	}
}

// Server says how to reach a server.
type Server struct {
	ID   string      `json:"id"`
	Plan *plan.Serve `json:"plan"`
	// URL is the API's base, such as http://HOST/v1.
	URL string `json:"url"`
	// Beside holds, by id, the URL of each server that started with it.
	Beside map[string]string `json:"beside,omitempty"`
	// KeyEnv names the variable that holds the API key, if there is one.
	KeyEnv string `json:"key_env,omitempty"`
	// SecretPrefix goes before the name of a header's secret, to give the variable that holds it.
	SecretPrefix string `json:"secret_prefix,omitempty"`
}

// Input is an earlier step as a later one sees it.
type Input struct {
	Step *plan.Step `json:"step"`
	// Recorder is the step that made its records, if Step only scores them.
	Recorder *plan.Step `json:"recorder,omitempty"`
	// Missing, if set, says why the step has no result; only Step and Server
	// are then valid.
	Missing result.Reason `json:"missing,omitzero"`
	// Server is the plan of the server that a measurement used.
	Server   *plan.Serve   `json:"server,omitempty"`
	Identity digest.Digest `json:"identity,omitempty"`
	// OnePass is what Identity would be with one repetition. For records from
	// another bundle it is Identity.
	OnePass digest.Digest `json:"one_pass,omitempty"`
	// Dir holds its result and its scores. What was observed, such as a server's
	// settings and live replies, lies only in the folders of Records.
	Dir string `json:"dir,omitempty"`
	// Records lists, oldest first, the folders that hold its records, and Whole
	// says that each repetition counts from one attempt only.
	Records []record.Folder `json:"records,omitempty"`
	Whole   bool            `json:"whole,omitempty"`
	// Only, unless it is nil, lists the repetitions that its result is of.
	Only []int `json:"only,omitzero"`
	// Suite and Shots are the files of its suite, given only to a step that reads suites.
	Shots     string           `json:"shots,omitempty"`
	Suite     string           `json:"suite,omitempty"`
	Clearance result.Clearance `json:"clearance,omitempty"`
	// Private says that its records are withheld, so no result may quote them.
	Private bool `json:"private,omitempty"`
	// Started and Ended are positions in the ledger, which order the steps.
	Started int `json:"started,omitempty"`
	Ended   int `json:"ended,omitempty"`
	// Turns is set if it sent every repetition in its turn. It is the seed of the
	// order, which it shares with the steps that it took turns with.
	Turns string `json:"turns,omitempty"`
	// Hardware describes the machine that was timed. Speeds from different
	// hardware are compared only where a method is told that they may be.
	Hardware string `json:"hardware,omitempty"`
	// Digest, if set, is being filled from its records by another job of this process.
	Digest *record.Digest `json:"-"`
}

// Set returns the step's records, joined with its scores.
func (in *Input) Set() record.Set {
	return record.Set{Folders: in.Records, Whole: in.Whole, Only: in.Only, Scores: in.Dir, Digest: in.Digest}
}

// SameConfiguration reports whether two measurements sent the same pass to the same
// server, however many times.
func (in *Input) SameConfiguration(other *Input) bool {
	return in.Identity == other.Identity || in.OnePass != "" && in.OnePass == other.OnePass
}

// TookTurnsWith reports whether the two steps alternated, so that repetition n of
// one ran in the same round as repetition n of the other.
func (in *Input) TookTurnsWith(other *Input) bool { return in.Turns != "" && in.Turns == other.Turns }

// Output takes the files that Derive writes.
type Output interface {
	// Create starts the file with the given base name.
	Create(name string) (io.WriteCloser, error)
}

// WriteResult writes value as [ResultFile], in the one form that is signed.
func WriteResult[T any](out Output, value T) error {
	w, err := out.Create(ResultFile)
	if err != nil {
		return err
	}
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return errors.Join(enc.Encode(value), w.Close())
}
