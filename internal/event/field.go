package event

// field is a top-level name that has a meaning of its own.
type field uint8

const (
	fieldID field = iota
	fieldSource
	fieldType
	fieldSubject
	fieldHome
	fieldTime
	fieldData
	fieldAlias
	fieldSpecVersion
	fieldContentType
	fieldSchema
	fieldBase64
	fieldExtension

	// An Event records the positions of the fields that are listed before this one.
	indexedFields = fieldSpecVersion
)

// isExtension reports whether the field may have any value that CloudEvents allows an extension.
func (f field) isExtension() bool { return f == fieldExtension || f == fieldAlias }

func fieldNamed(name []byte) field {
	switch string(name) {
	case "id":
		return fieldID
	case "source":
		return fieldSource
	case "type":
		return fieldType
	case "subject":
		return fieldSubject
	case "homeregion":
		return fieldHome
	case "time":
		return fieldTime
	case "data":
		return fieldData
	case "aliasid":
		return fieldAlias
	case "specversion":
		return fieldSpecVersion
	case "datacontenttype":
		return fieldContentType
	case "dataschema":
		return fieldSchema
	case "data_base64":
		return fieldBase64
	}
	return fieldExtension
}

// commonField is a fast path for the names that nearly every event has, written without
// escapes or spaces. It returns the size of the name at i with its quotes and colon, or 0.
func commonField(in []byte, i int) (f field, size int) {
	if i+16 > len(in) {
		return fieldExtension, 0
	}
	switch b := (*[16]byte)(in[i:]); {
	case string(b[:5]) == `"id":`:
		return fieldID, 5
	case string(b[:7]) == `"type":`:
		return fieldType, 7
	case string(b[:7]) == `"time":`:
		return fieldTime, 7
	case string(b[:7]) == `"data":`:
		return fieldData, 7
	case string(b[:9]) == `"source":`:
		return fieldSource, 9
	case string(b[:10]) == `"subject":`:
		return fieldSubject, 10
	case string(b[:14]) == `"specversion":`:
		return fieldSpecVersion, 14
	}
	return fieldExtension, 0
}
