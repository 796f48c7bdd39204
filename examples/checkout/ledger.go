package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"replicator/client"
)

// ledger is the path of a file that stands in for a service's database. A
// balance and the entry that explains it change together, as in one transaction.
// It takes one call at a time.
type ledger string

type books struct {
	Balances map[string]int64 `json:"balances"`
	// Entries has the fate of each command, by its key.
	Entries map[string]entry `json:"entries"`
	// Parcels has what was shipped, by the key of its command.
	Parcels map[string]parcel `json:"parcels,omitempty"`
}

type parcel struct {
	Order   string `json:"order"`
	Address string `json:"address"`
}

type entry struct {
	Account string `json:"account,omitempty"`
	Amount  int64  `json:"amount,omitempty"`
	// Refused says why nothing was taken, and nothing will be.
	Refused string `json:"refused,omitempty"`
}

// take lowers a balance, once for a key. A repeat gets the first call's outcome, even a refusal.
func (l ledger) take(key, account string, amount int64) (entry, error) {
	b, err := l.load()
	if err != nil {
		return entry{}, err
	}
	e, seen := b.Entries[key]
	if !seen {
		if amount <= 0 || b.Balances[account] < amount {
			e.Refused = fmt.Sprintf("cannot take %d from %q", amount, account)
		} else {
			e = entry{Account: account, Amount: amount}
			b.Balances[account] -= amount
		}
		b.Entries[key] = e
	}
	// A repeat saves too, since the first call may have failed before its sync.
	if err := l.save(b); err != nil {
		return entry{}, err
	}
	if e.Refused != "" {
		return e, fmt.Errorf("%w: %s", client.ErrFailed, e.Refused)
	}
	return e, nil
}

// giveBack undoes the take with the same key, and leaves a tombstone: if that
// take is still on its way, it will be refused.
func (l ledger) giveBack(key string) error {
	b, err := l.load()
	if err != nil {
		return err
	}
	if e := b.Entries[key]; e.Amount > 0 {
		b.Balances[e.Account] += e.Amount
	}
	b.Entries[key] = entry{Refused: "it has been compensated"}
	return l.save(b)
}

// ship notes a parcel, once for a key.
func (l ledger) ship(key string, p parcel) error {
	b, err := l.load()
	if err != nil {
		return err
	}
	b.Parcels[key] = p
	return l.save(b)
}

func (l ledger) load() (books, error) {
	b := books{Balances: map[string]int64{}, Entries: map[string]entry{}, Parcels: map[string]parcel{}}
	text, err := os.ReadFile(string(l))
	if err == nil {
		err = json.Unmarshal(text, &b)
	}
	if b.Entries == nil {
		b.Entries = map[string]entry{}
	}
	return b, err
}

func (l ledger) save(b books) error {
	f, err := os.Create(string(l) + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(b), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), string(l)); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(string(l)))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
