package yamlfile

import "strings"

// Nearest returns the known word that the fewest edits turn word into.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 80)])
	best, least := "", -1
	for _, candidate := range known {
		if d := Distance(word, strings.ToLower(candidate)); least < 0 || d < least {
			best, least = candidate, d
		}
	}
	return best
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
