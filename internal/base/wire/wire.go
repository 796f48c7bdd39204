// Package wire holds the JSON of the API as the server sees it.
//
// What a user's program reads is declared in package client. The server does not import its
// own client, so shared.go is a generated copy of those declarations. The rest is declared here.
package wire

//go:generate go test -run TestSharedDeclarationsAreTheClients -update
