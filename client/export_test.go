package client

var ErrSilent = errSilent
