// Package saga is the state machine of a saga: a transaction that runs as a series of steps in
// other services and, if one fails, undoes the earlier ones in reverse order.
//
// A [Rule] lists the steps. [Start] makes an [Instance] of it, and the caller then repeats:
//
//  1. [Instance.Next] gives the next decision, and the time from which it is due.
//  2. Once it is due, pass it to [Instance.Record] with the present time, and store the instance.
//  3. If the decision sends a command or a compensation, send it to the step's worker.
//
// Whenever a worker answers, call [Instance.Answer]. [Instance.Abort] undoes a running saga.
// Store the instance after each of these and after [Instance.Retry], before you acknowledge
// the answer or the request. Each may change the next decision, so call Next again.
//
// # After a crash
//
// The last recorded move may not have been sent, and Next does not give it again. So load the
// instance, and send that move before you go on with the loop:
//
//	if n := len(in.Decisions); n > 0 && in.Decisions[n-1].Sends() {
//		move := in.Decisions[n-1].Move
//		send(in.Rule.TypeOf(move), move)
//	}
//
// # What workers must do
//
// A command that fails or times out is sent again, up to its step's Retries. After a crash the
// caller sends the last recorded move again. So a worker must act only once on one step of one instance.
//
// A step is compensated unless every attempt was answered with a failure, since one that timed out
// may have happened. So a worker must accept the compensation of a command that it never got, and
// must refuse that command if it comes later.
//
// A success outranks a failure of the same attempt whenever it comes, and reopens a saga that is [Compensated].
//
// A compensation is sent up to [MaxAttempts] times. The saga is then [Stuck] until
// [Instance.Retry] is called, or a late answer shows that nothing is left to undo in that step.
//
// # Claims
//
// An abort can cross the command of a step that cannot be undone. A step with a Claim closes that gap. Before
// its command comes a [SendClaim] move: write the claim where aborts are decided, and pass the outcome to
// [Instance.Answer]. It has no time-out. If it lost, the saga is undone. If it won, aborts have no effect.
//
// # Storage and concurrency
//
// An instance is plain data, which encoding/json can store. The package does no I/O and reads no
// clock. An instance is not safe for concurrent use, and only one process may decide for it at a time.
package saga
