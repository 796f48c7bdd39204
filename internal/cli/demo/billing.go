package demo

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"replicator/client"
)

const billingRules = orderRules + `
windows:
  invoice:
    stream: usage
    tumbling: 1h
    out_of_order: 5s
    idle_after: 1h
    aggregates: {calls: count, dollars: sum(data.dollars)}
`

const (
	invoiceRule = "invoice"
	tenant      = "acme"
	// A charge is in billionths of a dollar.
	perDollar = 1_000_000_000
)

// meter publishes one tenant's usage, and keeps its own books in whole numbers.
type meter struct {
	*story
	hour time.Time
	// calls and charged sum up the distinct calls of the hour, which are numbered from 0.
	calls, charged int
}

func charge(call int) int { return 1_000_003 + call*7_919_113%49_999_991 }

func dollars(amount int) string { return fmt.Sprintf("%d.%09d", amount/perDollar, amount%perDollar) }

func tellBilling(ctx context.Context, s *story) error {
	const each, twins = 400, 50
	m := &meter{story: s, hour: time.Now().UTC().Truncate(time.Hour).Add(-2 * time.Hour)}
	s.say("A window rule sums what each tenant owes for each hour, in exact decimals.")
	if _, err := s.clients[virginia].ApplyRules(ctx, []byte(billingRules), client.ApplyOptions{}); err != nil {
		return err
	}
	if err := s.await(ctx, func() (bool, error) { return m.inForce(ctx) }, "the rule is in force in every region"); err != nil {
		return err
	}

	s.mesh.Isolate(virginia)
	s.say("Virginia is cut off. Each region meters %d calls, and %d of Frankfurt's are sent to Virginia too.", each, twins)
	for _, region := range regions {
		if _, err := m.record(ctx, region, each); err != nil {
			return err
		}
	}
	if _, err := m.report(ctx, virginia, m.calls-twins, twins, m.hour); err != nil {
		return err
	}
	var draft client.WindowResult
	err := s.await(ctx, func() (bool, error) {
		page, err := m.read(ctx, saoPaulo, "")
		if err != nil || len(page.Results) != 1 {
			return false, err
		}
		draft = page.Results[0]
		calls, _ := draft.Values.Get("calls")
		return calls == fmt.Sprint(2*each) && slices.Contains(page.WaitingFor, virginia), nil
	}, "São Paulo counts the %d calls that it can know of, and says that it waits for Virginia", 2*each)
	if err != nil {
		return err
	}
	m.show(saoPaulo, draft)
	if err := s.check(!draft.Settled && draft.State == client.WindowOpen, "that figure is marked provisional, and the hour stays open"); err != nil {
		return err
	}

	s.mesh.Heal()
	s.say("The links come back, and every region meters a call of the next hour.")
	var cursors []string
	for i, region := range regions {
		cursor, err := m.report(ctx, region, 1_000_000+i, 1, m.hour.Add(time.Hour+time.Minute))
		if err != nil {
			return err
		}
		cursors = append(cursors, cursor)
	}
	if err := m.checkInvoices(ctx, 0, cursors, "the hour closes with the same invoice everywhere, right to the last digit, with no repeat counted"); err != nil {
		return err
	}
	return m.tellLateCall(ctx)
}

func (m *meter) tellLateCall(ctx context.Context) error {
	m.say("One more call of that hour turns up in Frankfurt.")
	cursor, err := m.record(ctx, frankfurt, 1)
	if err != nil {
		return err
	}
	if err := m.checkInvoices(ctx, 1, []string{cursor}, "every region issues it as revision 1"); err != nil {
		return err
	}
	e, err := m.clients[virginia].Explain(ctx, invoiceRule, client.ExplainQuery{Key: []string{tenant}, Start: m.hour, Limit: 1})
	if err != nil {
		return err
	}
	return m.check(e.Matches && e.Found == uint64(m.calls), "explain finds the %d calls in Virginia's journal, and they add up to the invoice", m.calls)
}

func (m *meter) inForce(ctx context.Context) (bool, error) {
	for _, region := range regions {
		_, err := m.read(ctx, region, "")
		if refused, ok := errors.AsType[*client.Error](err); ok && refused.Status == http.StatusNotFound {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// record publishes count new calls of the hour in a region, and returns the cursor.
func (m *meter) record(ctx context.Context, region string, count int) (string, error) {
	for range count {
		m.charged += charge(m.calls)
		m.calls++
	}
	return m.report(ctx, region, m.calls-count, count, m.hour)
}

// report publishes the calls numbered from first. One number always gives the same event.
func (m *meter) report(ctx context.Context, region string, first, count int, at time.Time) (string, error) {
	publisher := m.clients[region].NewPublisher("usage", client.PublisherOptions{})
	var addErr error
	for n := first; n < first+count && addErr == nil; n++ {
		addErr = publisher.Add(ctx, client.Event{
			ID: fmt.Sprint("call-", n), Source: "/gateway", Type: "api.call", Subject: tenant,
			Time: at.Add(time.Duration(n*7%1800) * time.Second), Data: map[string]string{"dollars": dollars(charge(n))},
		})
	}
	receipt, err := publisher.Close(ctx)
	return receipt.Cursor, errors.Join(addErr, err)
}

func (m *meter) read(ctx context.Context, region, after string) (client.Windows, error) {
	return m.clients[region].Windows(ctx, invoiceRule, client.WindowsQuery{Key: []string{tenant}, From: m.hour, To: m.hour.Add(time.Hour), After: after})
}

// checkInvoices compares each region's result, once the cursors have settled there, with the meter's books.
func (m *meter) checkInvoices(ctx context.Context, revision uint64, cursors []string, claim string) error {
	want := fmt.Sprintf(`{"calls":"%d","dollars":"%s"}`, m.calls, strings.TrimSuffix(strings.TrimRight(dollars(m.charged), "0"), "."))
	right := true
	for _, region := range regions {
		var page client.Windows
		for _, cursor := range cursors {
			var err error
			page, err = m.read(ctx, region, cursor)
			if err != nil {
				return err
			}
		}
		right = right && len(page.Results) == 1
		for _, r := range page.Results {
			m.show(region, r)
			right = right && r.Settled && r.State == client.WindowClosed && r.Revision == revision && string(r.Values) == want
		}
	}
	return m.check(right, "%s", claim)
}

func (m *meter) show(region string, r client.WindowResult) {
	calls, _ := r.Values.Get("calls")
	owed, _ := r.Values.Get("dollars")
	state := fmt.Sprintf("%s, revision %d", r.State, r.Revision)
	if !r.Settled {
		state = r.State + ", provisional"
	}
	m.say("%-10s %4s calls  $%s  %s", region, calls, owed, state)
}
