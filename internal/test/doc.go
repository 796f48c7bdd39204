// Package test has no code of its own. It groups the tests that span subsystems, and what tests share.
// Only tests use it.
//
// Below it:
//   - scenario: whole meshes
//   - repocheck: imports, purity and the released surface
//   - foldtest: the real fold under a simulated clock
//   - script: tests as stories
//   - testenv: what a test needs from outside
//
// It may import base, event, storage, journal, mesh, rules, fold, region, vclock and dedup.
package test
