// Package cli is the command line, one file a command. Results go to standard
// output and progress to standard error. The exit status is 0, 1 for a failure
// or 2 for wrong usage. No text from an event or a server can drive the terminal.
//
// Below it:
//   - setup: a mesh's folder
//   - fileimport: reading users' files
//   - demo: the demo
//   - bench: benchmarks
//
// It may import base, event, storage, mesh, rules, config, datadir, region, api, node, chaos,
// client, saga and windowing.
package cli
