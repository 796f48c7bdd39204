package api

import (
	"context"

	"replicator/internal/base/problem"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
)

// pageAllowance is reserved while a page is built, until its size is known.
const pageAllowance = feed.MaxPageBytes

// readPage reads a page into memory that c accounts for, until the caller
// releases it. A reader holds none while it waits, and readers that wake
// together build their pages a few at a time.
func (s *server) readPage(ctx context.Context, req feed.Query, c *reservation) (feed.Page, error) {
	if len(req.Types) > maxTypes {
		return feed.Page{}, problem.New(problem.Invalid, "the filter names %d types; name at most %d", len(req.Types), maxTypes)
	}
	if req.After.Cursor == "" {
		page, err := s.buildPage(ctx, req, c)
		if err != nil || len(page.Events) > 0 || req.Wait == 0 {
			return page, err
		}
		req = continued(req, page)
	}
	first := req
	first.Limit, first.EachCursor = 1, false
	if page, err := s.readAs(ctx, first); err != nil || len(page.Events) == 0 {
		return page, err
	}
	return s.buildPage(ctx, req, c)
}

func (s *server) buildPage(ctx context.Context, req feed.Query, c *reservation) (feed.Page, error) {
	if err := c.grow(ctx, pageAllowance); err != nil {
		return feed.Page{}, err
	}
	req.Wait = 0
	page, err := s.readAs(ctx, req)
	c.resize(sizeOf(page))
	return page, err
}

func sizeOf(page feed.Page) (size int) {
	for _, e := range page.Events {
		size += len(e)
	}
	for _, cursor := range page.Cursors {
		size += len(cursor)
	}
	return size
}

// continued returns the read that goes on after a page.
func continued(req feed.Query, page feed.Page) feed.Query {
	req.Cursor, req.Consumer, req.After = page.Cursor, "", await.After{}
	return req
}

// follow sends a first page at once, so that a bad request fails before a
// stream begins. Then it sends pages as events come, and an empty one when none
// has for keepAlive. It ends only with an error.
func (s *server) follow(ctx context.Context, req feed.Query, c *reservation, send func(feed.Page) error) error {
	defer c.release()
	return s.wait(ctx, func(ctx context.Context) error {
		for req.Wait = 0; ctx.Err() == nil; req.Wait = keepAlive {
			page, err := s.readPage(ctx, req, c)
			if err != nil {
				return err
			}
			req = continued(req, page)
			if err := send(page); err != nil {
				return err
			}
			c.release()
		}
		return ctx.Err()
	})
}

// read returns one page, whose memory c accounts for.
func (s *server) read(ctx context.Context, req feed.Query, c *reservation) (page feed.Page, err error) {
	err = s.waitIf(ctx, req.Wait > 0 || req.After.Cursor != "", func(ctx context.Context) error {
		page, err = s.readPage(ctx, req, c)
		return err
	})
	return page, err
}
