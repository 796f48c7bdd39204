package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"replicator/internal/cli/fileimport"
	"replicator/internal/event/rows"
)

func addImportFlags(f *pflag.FlagSet, o *fileimport.Options) {
	f.StringVar(&o.Type, "type", "", "type of each row's event; needed for rows")
	f.StringVar(&o.Source, "source", rows.DefaultSource, "source of each row's event")
	f.StringVar(&o.Subject, "subject", "", "subject of each row's event")
	f.StringVar(&o.SubjectColumn, "subject-column", "", "`column` that holds the subject")
	f.StringVar(&o.TimeColumn, "time-column", "", "`column` that holds the time")
	f.StringSliceVar(&o.IDColumns, "id-column", nil, "`column` that holds the id, or several with commas; ids must be unique within --source")
	f.StringVar(&o.Zone, "zone", "UTC", "zone of times that name none, such as America/Sao_Paulo or -03:00")
	f.StringSliceVar(&o.Numbers, "numbers", nil, "`columns` to write as JSON numbers")

	f.StringVar(&o.Delimiter, "delimiter", "", "separator: a character, or tab, space or none (default: detected)")
	f.StringVar(&o.Encoding, "encoding", "", "such as utf-16le, windows-1251 or shift_jis (default: detected)")
	f.StringVar(&o.TimeFormat, "time-format", "", "dmy, mdy, ymd, unix, unix-ms, unix-us, unix-ns, excel, ticks, filetime, or a pattern such as %d/%m/%Y (default: detected)")
	f.StringVar(&o.RepeatedHour, "repeated-hour", "", "first or second: which is meant in the hour when clocks go back")
	f.StringVar(&o.Decimal, "decimal", "", "point or comma: the decimal mark, where a column leaves it open")
	f.Var((*nullFlag)(&o.Null), "null", "`texts` that mean a missing value, such as NULL,NA")
	f.StringSliceVar(&o.Text, "text", nil, "`columns` to keep as written, though they look like numbers")
	f.IntVar(&o.HeaderLine, "header-line", 0, "`line` of the column names (default: detected)")
	f.StringSliceVar(&o.Columns, "columns", nil, "column `names` of a table without a header")
	f.IntSliceVar(&o.SkipLines, "skip-lines", nil, "`lines` to leave out")
	f.IntSliceVar(&o.KeepLines, "keep-lines", nil, "`lines` that are data, though they look like totals or units")
	f.StringSliceVar(&o.Absent, "absent", nil, "`fields` that a rule reads, and these rows are known to lack")
	f.BoolVar(&o.Ragged, "ragged", false, "let rows leave out empty cells at their end")
	f.BoolVar(&o.KeepFirst, "keep-first", false, "of different rows with one id, count the first and drop the rest as duplicates")
}

// A nullFlag is a list in which, unlike pflag's, an empty text counts.
type nullFlag []string

func (n *nullFlag) Type() string   { return "texts" }
func (n *nullFlag) String() string { return strings.Join(*n, ",") }

func (n *nullFlag) Set(texts string) error {
	*n = append(append(*n, texts), strings.Split(texts, ",")...)
	return nil
}
