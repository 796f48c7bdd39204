package cluster

var (
	ErrNotAlone    = errNotAlone
	ErrForeignData = errForeignData
	ErrNotAdmitted = errNotAdmitted
	ErrRejoining   = errRejoining
)
