package yamlfile

import (
	"fmt"
	"strings"
)

// maxEdits is how far the longest words may be apart, and still be near.
const maxEdits = 3

// Nearest returns the known word that word is likely a slip for, or "". That is the one
// that the fewest edits give, if they touch at most a third of the letters, or else
// one that only adds a part, as password_file does to password.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 80)])
	best, least := "", maxEdits+1
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if d := Distance(word, lower); d < least && d <= max(len(word), len(lower))/3 {
			best, least = candidate, d
		}
		if best == "" && (strings.HasPrefix(lower, word+"_") || strings.HasPrefix(lower, word+"-")) {
			best = candidate
		}
	}
	return best
}

// Suggest returns a clause like `; the nearest is "month"`, or "" if no known word is near.
func Suggest(subject, word string, known []string) string {
	near := Nearest(word, known)
	if near == "" {
		return ""
	}
	return fmt.Sprintf("; %s is %q", subject, near)
}

// Distance is the edit distance between two short words. An edit adds, drops or
// replaces a letter, or swaps two neighbours.
func Distance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, row[j]+1, above[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
