// Package config reads a region's file. What Load returns is complete and
// checked: defaults are filled in, paths are absolute and addresses well formed.
//
// It may import base and event.
package config
