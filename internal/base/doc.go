// Package base has no code of its own. It groups the small packages that every subsystem may use.
//
// Below it:
//   - alarm: conditions that need an operator
//   - clock: the seam for time
//   - codec: the binary fields of stored records
//   - jsonout: the JSON that digests cover
//   - member: the members of a mesh
//   - notify: waking those who wait
//   - ports: free loopback ports
//   - problem: errors that users are told about
//   - reason: why the fold could not use something
//   - tally: counters
//   - units: durations and sizes
//   - wire: the JSON of the API
//   - yamlfile: strict YAML
//
// It may import vclock.
package base
