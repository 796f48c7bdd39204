package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// backupWait is how long a region may be silent in a backup: it copies its state
// before the first byte, and finishes verifying its files before the last.
const backupWait = 10 * time.Minute

// Backup begins a backup of the first region that answers, and returns the archive
// and its size. A read fails if the archive breaks off, and is not retried. The caller closes it.
func (c *Client) Backup(ctx context.Context) (archive io.ReadCloser, size int64, err error) {
	err = c.retry(ctx, call{}, func(server string) (err error) {
		archive, size, err = c.openBackup(ctx, server)
		return err
	})
	return archive, size, err
}

func (c *Client) openBackup(ctx context.Context, server string) (io.ReadCloser, int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	timeout := c.silence + backupWait
	watchdog := time.AfterFunc(timeout, func() { cancel(errSilent) })
	body := &backupBody{server: server, stop: func() { watchdog.Stop(); cancel(nil) }}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, server+"/v1/backup", nil)
	if err != nil {
		return nil, 0, errors.Join(err, body.Close())
	}
	resp, err := c.send(server, req) //nolint:bodyclose // Close closes it
	if err != nil {
		body.stop()
		return nil, 0, err
	}
	body.data = watched{resp.Body, watchdog, timeout}
	body.closer = resp.Body
	switch {
	case resp.StatusCode != http.StatusOK:
		text, _ := io.ReadAll(io.LimitReader(body, maxRefusalBytes))
		err = c.refusal(server, resp, text)
	case resp.Header.Get("Content-Type") != "application/x-tar":
		err = fmt.Errorf("%s gave an answer that is not a region's backup; check the address", server)
	default:
		return body, resp.ContentLength, nil
	}
	_ = body.Close() // the answer has failed already
	return nil, 0, err
}

type backupBody struct {
	server string
	data   io.Reader
	closer io.Closer
	stop   func()
}

func (b *backupBody) Read(p []byte) (int, error) {
	n, err := b.data.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		// The cause is not wrapped, or a reader could mistake it for the normal end of the archive.
		err = fmt.Errorf("the backup from %s broke off (%s); if the region found damage, its log says where", b.server, err.Error())
	}
	return n, err
}

func (b *backupBody) Close() error {
	defer b.stop()
	if b.closer == nil {
		return nil
	}
	return b.closer.Close()
}
