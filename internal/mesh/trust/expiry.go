package trust

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A certificate raises an alarm in the last fifth of its life, but no more than warnAtMost ahead.
// Issuers of short-lived ones renew them with a third or a quarter left.
const warnAtMost = 30 * 24 * time.Hour

// expiry describes those of the certificates that need attention, and is empty if none does.
func expiry(certificates []*x509.Certificate, now time.Time, where, remedy string) string {
	var faults []string
	for _, c := range certificates {
		name := fmt.Sprintf("the certificate of %.64q %s", c.Subject.CommonName, where)
		switch left := c.NotAfter.Sub(now); {
		case now.Before(c.NotBefore):
			faults = append(faults, fmt.Sprintf("%s is not valid until %s; check the clocks", name, formatTime(c.NotBefore)))
		case left < 0:
			faults = append(faults, fmt.Sprintf("%s expired at %s; %s", name, formatTime(c.NotAfter), remedy))
		case left < min(warnAtMost, c.NotAfter.Sub(c.NotBefore)/5):
			faults = append(faults, fmt.Sprintf("%s expires at %s; %s", name, formatTime(c.NotAfter), remedy))
		}
	}
	return strings.Join(faults[:min(3, len(faults))], "; ")
}

// firstExpiry returns the next time at which one of the certificates ends.
func firstExpiry(now time.Time, chain, authorities []*x509.Certificate) time.Time {
	first := chain[0].NotAfter
	for _, c := range slices.Concat(chain, authorities) {
		if !c.NotAfter.Before(now) && c.NotAfter.Before(first) {
			first = c.NotAfter
		}
	}
	return first
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
