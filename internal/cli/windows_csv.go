package cli

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"

	"replicator/client"
)

var (
	plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
	// A spreadsheet that splits at semicolons or tabs starts a cell there, and at a line break, despite our quotes.
	formulaStart = regexp.MustCompile(`(^|[;\t\n])([ \x{a0}"]*[-=+@＝＋－＠])`)
)

func printWindowsCSV(w io.Writer, page client.Windows, first bool) error {
	var rows [][]string
	if first {
		rows = append(rows, append([]string{"key", "start", "end"}, page.Aggregates...))
	}
	for _, r := range page.Results {
		rows = append(rows, resultCells(r, page.Aggregates, ""))
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = inertCell(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// inertCell returns a cell that neither a spreadsheet nor a terminal will run. Numbers stay as they are.
func inertCell(cell string) string {
	if plainNumber.MatchString(cell) {
		return cell
	}
	var text strings.Builder
	for _, r := range cell {
		if r != '\n' && r != '\t' && drivesTerminal(r) {
			text.WriteString(printable(string(r)))
		} else {
			text.WriteRune(r)
		}
	}
	cell = formulaStart.ReplaceAllString(text.String(), "$1'$2")
	if strings.HasPrefix(cell, "\t") || strings.HasPrefix(cell, "\n") {
		return "'" + cell
	}
	return cell
}
