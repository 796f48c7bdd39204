package fileimport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	utf16 "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var errEncoding = errors.New("the text is not in UTF-8, or not all in one encoding; name it with --encoding, such as windows-1252, windows-1251 or shift_jis")

const utf8Mark = "\xef\xbb\xbf"

func parseEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	for _, spelling := range []string{name, fold(name)} {
		if e, err := htmlindex.Get(spelling); err == nil && e != encoding.Replacement {
			return e, nil
		}
		if e, err := ianaindex.IANA.Encoding(spelling); err == nil && e != nil {
			return e, nil
		}
	}
	return nil, fmt.Errorf("--encoding %s is not known; give a name such as utf-8, utf-16le, windows-1252 or shift_jis", show(name))
}

// markedEncoding returns the encoding that a file's first bytes show, and the
// length of its byte-order mark.
func markedEncoding(head []byte) (encoding.Encoding, int) {
	little, big := utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM), utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)
	for _, m := range []struct {
		mark     string
		encoding encoding.Encoding
	}{
		{utf8Mark, utf16.UTF8},
		{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
		{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
		{"\xff\xfe", little},
		{"\xfe\xff", big},
	} {
		if bytes.HasPrefix(head, []byte(m.mark)) {
			return m.encoding, len(m.mark)
		}
	}
	// Without a mark, UTF-16 shows in the zero half of every ASCII character.
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1]*6 > len(head) && zeros[0]*8 < zeros[1]:
		return little, 0
	case zeros[0]*6 > len(head) && zeros[1]*8 < zeros[0]:
		return big, 0
	}
	return nil, 0
}

// notText names the formats that people take for tables, by their first bytes.
func notText(head []byte) error {
	for magic, name := range map[string]string{
		"PK\x03\x04": "a zip archive or an Excel workbook", "\xd0\xcf\x11\xe0": "an Excel workbook", "PAR1\x15": "a Parquet file",
		"%PDF-": "a PDF", "\x28\xb5\x2f\xfd": "compressed with zstd", "\xfd7zXZ": "compressed with xz", "BZh91AY": "compressed with bzip2",
		"<?xml": "XML", "<!DOCTYPE": "a web page", "<!doctype": "a web page", "<html": "a web page", "SQLite format": "a database",
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fmt.Errorf("this is %s; save or unpack it as CSV or JSON, plain or in gzip", name)
		}
	}
	return nil
}

// looksWestern reports whether bytes that are not UTF-8 read well as
// Windows-1252: accented letters and usual signs, scattered among ASCII. Other
// alphabets come in long runs, and other Latin code pages give odd signs.
func looksWestern(r io.Reader) (bool, error) {
	const signs = "€£¥¢§©®°±²³µ·×÷«»‘’‚“”„–—…•™¡¿ªº´¼½¾\u00a0"
	const neverInWords = "£¥³¼¾±"
	in := bufio.NewReader(r)
	var run []byte
	for before := byte(' '); ; {
		b, err := in.ReadByte()
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if b >= utf8.RuneSelf {
			run = append(run, b)
			if len(run) > 3 {
				return false, nil
			}
			continue
		}
		inWord := unicode.IsLetter(rune(before)) || unicode.IsLetter(rune(b))
		letters := 0
		for _, high := range run {
			c := charmap.Windows1252.DecodeByte(high)
			if unicode.IsLetter(c) && c != 'ƒ' && c != 'ˆ' {
				letters++
			} else if !strings.ContainsRune(signs, c) || unicode.IsLetter(rune(b)) && strings.ContainsRune(neverInWords, c) {
				return false, nil
			}
		}
		if len(run) > 1 && (utf8.Valid(run) || letters > 1 && !inWord) {
			return false, nil
		}
		if errors.Is(err, io.EOF) {
			return true, nil
		}
		run, before = run[:0], b
	}
}
