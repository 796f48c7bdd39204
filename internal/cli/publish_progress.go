package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"replicator/internal/cli/fileimport"
)

// publishProgress shares standard error between the bar and the notes. Retries
// are reported from the publisher's goroutine.
type publishProgress struct {
	out io.Writer

	mu        sync.Mutex
	bar       *progressbar.ProgressBar
	label     string
	size      int64
	lastRetry time.Time
}

func (p *publishProgress) update(stage fileimport.Stage, name string, done, size int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if label := string(stage) + " " + printable(filepath.Base(name)); p.bar == nil || label != p.label || size != p.size {
		p.removeBar()
		p.label, p.size = label, size
		p.bar = progressbar.NewOptions64(size,
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetDescription(label),
			progressbar.OptionShowBytes(true),
			progressbar.OptionSetWidth(20),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), // or it starts a goroutine
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done)
}

func (p *publishProgress) removeBar() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

func (p *publishProgress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.removeBar()
}

func (p *publishProgress) say(note string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.removeBar()
	fmt.Fprintln(p.out, printable(note))
}

func (p *publishProgress) retrying(err error) {
	if time.Since(p.lastRetry) > 5*time.Second {
		p.lastRetry = time.Now()
		p.say("trying again: " + err.Error())
	}
}

func isTerminalFile(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
