// Package conformance holds the one suite that every runtime must pass. The
// test binary is also the program inside the containers and, when it is run as
// root, runs the whole suite again as an ordinary user.
package conformance
