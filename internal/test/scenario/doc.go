// Package scenario holds the tests of whole meshes: real regions, in this
// process or as real processes, under cut links, crashes, damage and wrong
// clocks. Each test looks at a mesh as its users do, through the API.
package scenario
