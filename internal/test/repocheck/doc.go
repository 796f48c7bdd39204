// Package repocheck holds the tests of the repository as a whole: the direction of
// imports, the purity of the fold, and the names that a release keeps for good.
package repocheck
