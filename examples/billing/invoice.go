package main

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"text/tabwriter"
	"time"

	"replicator/client"
)

// prices are in reais for one unit. They are text, since a float cannot hold them.
var prices = map[string]string{"api-calls": "0.0001", "egress-gb": "0.45", "storage-gb-hours": "0.00017"}

type line struct {
	usageType, quantity string
	amount              *big.Rat
}

type invoice struct {
	tenant string
	month  time.Time
	lines  []line
	total  *big.Rat
	// draft is set until every line is closed and settled.
	draft bool
}

// readInvoice prices a tenant's usage in the month whose first day is given, in UTC.
func readInvoice(ctx context.Context, c *client.Client, tenant string, month time.Time) (invoice, error) {
	inv := invoice{tenant: tenant, month: month, total: new(big.Rat)}
	// São Paulo's month starts some hours into that day. Leaving the hour to the rule needs no zone data here.
	q := client.WindowsQuery{Key: []string{tenant}, From: month, To: month.AddDate(0, 0, 1)}
	for result, err := range c.AllWindows(ctx, "invoice", q) {
		if err != nil {
			return inv, err
		}
		l, err := priceLine(result)
		if err != nil {
			return inv, err
		}
		inv.lines = append(inv.lines, l)
		inv.total.Add(inv.total, l.amount)
		inv.draft = inv.draft || !result.Settled || result.State == client.WindowOpen
	}
	if len(inv.lines) == 0 {
		return inv, fmt.Errorf("this region knows of no usage by %q in %s", tenant, month.Format("January 2006"))
	}
	return inv, nil
}

// priceLine rounds once, to centavos, with halves away from zero.
func priceLine(result client.WindowResult) (line, error) {
	l := line{usageType: result.Key[len(result.Key)-1]}
	price, ok := new(big.Rat).SetString(prices[l.usageType])
	if !ok {
		return l, fmt.Errorf("the usage type %q has no price; add one in invoice.go", l.usageType)
	}
	l.quantity, _ = result.Values.Get("quantity")
	quantity, ok := new(big.Rat).SetString(l.quantity)
	if !ok {
		return l, fmt.Errorf("the rule sums no quantity for %q; apply rules.yaml", l.usageType)
	}
	l.amount, _ = new(big.Rat).SetString(quantity.Mul(quantity, price).FloatString(2))
	return l, nil
}

func (inv invoice) print(w io.Writer) error {
	title := "Invoice"
	if inv.draft {
		title = "DRAFT invoice"
	}
	fmt.Fprintf(w, "%s for %q, %s\n", title, inv.tenant, inv.month.Format("January 2006"))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, l := range inv.lines {
		fmt.Fprintf(table, "%s\t%s\tx %s\tR$ %s\n", l.usageType, l.quantity, prices[l.usageType], l.amount.FloatString(2))
	}
	fmt.Fprintf(table, "total\t\t\tR$ %s\n", inv.total.FloatString(2))
	return table.Flush()
}
