package api

import (
	"bytes"
	"context"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"replicator/internal/api/access"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/rules"
)

const rulesVersionHeader = "Rules-Version"

var errRulesTooLarge = problem.New(problem.TooLarge, "the rules are larger than %d MiB; shorten them", rules.MaxBytes>>20)

// putRules ignores Content-Type: JSON is YAML, and curl calls both a form.
func (s *server) putRules(x *exchange) error {
	dryRun, after := x.query.dryRun(), x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	body, err := s.readBody(x, rules.MaxBytes, errRulesTooLarge, true)
	if err != nil {
		return err
	}
	defer body.release()
	var change wire.RulesChange
	if err := s.waitIf(x.Context(), !dryRun || after.Cursor != "", func(ctx context.Context) (err error) {
		change, err = s.region.PutRules(ctx, bytes.Clone(body.bytes), dryRun, after)
		return err
	}); err != nil {
		return err
	}
	change.Changes, change.Warnings, change.WaitingFor = orEmpty(change.Changes), orEmpty(change.Warnings), orEmpty(change.WaitingFor)
	x.w.Header().Set(rulesVersionHeader, strconv.FormatUint(change.Version, 10))
	if change.State == wire.RulesPending {
		return x.sendJSON(http.StatusAccepted, "application/json", change)
	}
	return x.answer(change)
}

func (s *server) getRules(x *exchange) error {
	after := x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	var inForce *fold.InForce
	err := s.waitIf(x.Context(), after.Cursor != "", func(ctx context.Context) (err error) {
		inForce, err = s.region.Rules(ctx, after)
		return err
	})
	if err != nil {
		return err
	}
	current := inForce.Only(s.visibility(x.Context()))
	contentType, body := "application/json", current.Canonical()
	if prefersYAML(x.Header) {
		contentType = "application/yaml"
		body, err = current.YAML()
		if err != nil {
			return err
		}
	}
	x.w.Header().Set(rulesVersionHeader, strconv.FormatUint(inForce.Version, 10))
	if author := inForce.Author(); author != "" && access.CallerOf(x.Context()).Unlimited() {
		x.w.Header().Set("Rules-Author", url.PathEscape(author))
	}
	x.w.Header().Set("Vary", "Accept")
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.begin(http.StatusOK, contentType)
	_, err = x.Write(body)
	return err
}

// prefersYAML reports whether Accept ranks YAML above JSON. In a tie the first named wins.
func prefersYAML(header http.Header) (yaml bool) {
	best := 0.0
	for item := range strings.SplitSeq(strings.Join(header.Values("Accept"), ","), ",") {
		name, params, _ := mime.ParseMediaType(item)
		quality, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			quality = 1
		}
		isYAML := strings.HasSuffix(name, "/yaml") || strings.HasSuffix(name, "/x-yaml")
		if (isYAML || name == "application/json") && quality > best {
			yaml, best = isYAML, quality
		}
	}
	return yaml
}
