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

	"replicator/internal/event/rows"
)

var errEncoding = errors.New("the text is not in UTF-8, or not all in one encoding; name it with --encoding, such as windows-1252, windows-1251 or shift_jis")

const utf8BOM = "\ufeff"

func parseEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	for _, spelling := range []string{name, rows.NormalizeName(name)} {
		if e, err := htmlindex.Get(spelling); err == nil && e != encoding.Replacement {
			return e, nil
		}
		if e, err := ianaindex.IANA.Encoding(spelling); err == nil && e != nil {
			return e, nil
		}
	}
	return nil, fmt.Errorf("--encoding %s is not known; give a name such as utf-8, utf-16le, windows-1252 or shift_jis", rows.Quote(name))
}

// encodingOfBOM returns the encoding that a byte order mark names, or nil if there is no
// mark. unicode.BOMOverride would take UTF-32 for UTF-16, and does not say what it chose:
// U+FFFD is a character in UTF-8, but a decoding error in the others.
func encodingOfBOM(head []byte) encoding.Encoding {
	if bytes.HasPrefix(head, []byte(utf8BOM)) {
		return utf16.UTF8
	}
	// These decoders fail without a mark, and take their byte order from it.
	for _, e := range []encoding.Encoding{utf32.UTF32(utf32.BigEndian, utf32.ExpectBOM), utf16.UTF16(utf16.BigEndian, utf16.ExpectBOM)} {
		if _, err := e.NewDecoder().Bytes(head); err == nil {
			return e
		}
	}
	return nil
}

// utf16WithoutBOM recognizes UTF-16 by the zero half of each ASCII character, or returns nil.
func utf16WithoutBOM(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1]*6 > len(head) && zeros[0]*8 < zeros[1]:
		return utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM)
	case zeros[0]*6 > len(head) && zeros[1]*8 < zeros[0]:
		return utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)
	}
	return nil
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

func decode(r io.Reader, e encoding.Encoding) *text {
	if e == nil || e == utf16.UTF8 {
		return newText(r)
	}
	t := newText(e.NewDecoder().Reader(r))
	t.decoded = true
	return t
}
