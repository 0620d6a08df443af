package sparksql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// This file encodes and parses the lists of keys that the counting queries return. The
// entries of a list are separated by spaces, and are made of these elements:
//
//	VALUES  the key's column values in base64, or "-" for NULL, separated by colons
//	KEY     HASH:ROWS for a light key, or HASH:ROWS:VALUES for a heavy key; HASH is in hex
//
// A key is heavy if it has more than 1/sketch.HeavyDivisor of the rows. A light key is
// listed only if it is in the KMV (k minimum values) sample or has an exact count requested.

// targetSampleSize is the expected number of keys below a query's sample threshold. The actual
// number is binomial, with a standard deviation of at most sqrt(17408) = 132. The margin of
// 1,024 over sketch.SampleSize is more than seven standard deviations, so the probability of
// an undersized sample is negligible.
const targetSampleSize = sketch.SampleSize * 17 / 16

// overflowMarker is the value that a query returns instead of a key list that exceeds its size
// limit.
const overflowMarker = "too long"

// listOptions specifies the additional keys and the maximum byte size of a query's key list.
type listOptions struct {
	// exactCountKeys contains the hashes of the keys to list regardless of their row count.
	exactCountKeys []uint64
	maxBytes       int
}

// formatEncodedValues returns comma-separated SQL expressions that encode each key column as
// base64 text, or as "-" for NULL.
func (k relationKey) formatEncodedValues() string {
	values := k.listKeyAliases()
	for i, column := range values {
		// Remove the CRLF line breaks that Spark's base64 inserts into long output.
		values[i] = fmt.Sprintf("coalesce(replace(base64(CAST(%s AS BINARY)), concat(chr(13), chr(10))), '-')", formatCastToText(column, k.keyTypes[i]))
	}
	return strings.Join(values, ", ")
}

// formatKeyEntry returns the SQL expression that encodes a row with the hash h and the row
// count n as a key list entry. The entry is heavy if n exceeds heavyThreshold, or else light
// if the top 48 bits of h are below sampleThreshold or h is in options.exactCountKeys.
// Otherwise the expression is NULL.
func (k relationKey) formatKeyEntry(options listOptions, heavyThreshold, sampleThreshold string) string {
	light := "shiftrightunsigned(h, 16) < " + sampleThreshold
	if len(options.exactCountKeys) > 0 {
		light += " OR h IN (" + strings.Join(sqlgen.FormatItems(options.exactCountKeys, func(hash uint64) string { return strconv.FormatInt(int64(hash), 10) + "L" }), ", ") + ")"
	}
	return fmt.Sprintf("CASE WHEN n > %s THEN concat_ws(':', hex(h), n, %s) WHEN %s THEN concat_ws(':', hex(h), n) END", heavyThreshold, k.formatEncodedValues(), light)
}

// formatEntryList returns the aggregate expression that joins the column entry into a
// list, or evaluates to overflowMarker if the list would exceed maxBytes.
func formatEntryList(maxBytes int) string {
	return fmt.Sprintf("IF(sum(octet_length(entry) + 1) > %d, '%s', concat_ws(' ', collect_list(entry)))", maxBytes, overflowMarker)
}

// parseKeyList parses list, whose key columns have types, into its heavy and light entries. It
// sets p.err if list is overflowMarker, or if a heavy key's hash does not match its values.
func (p *resultParser) parseKeyList(list string, types []schema.Type) (heavy []sketch.HeavyHitter, light []sketch.HashCount) {
	if list == overflowMarker {
		p.err = errcode.Limit.Errorf("the heavy keys are too long: the query results would exceed the limit of %d MB; "+
			"profile a shorter key, such as a hash of this one", MaxResultBytes/1_000_000)
		return nil, nil
	}
	for entry := range strings.FieldsSeq(list) {
		fields := strings.Split(entry, ":")
		if len(fields) < 2 {
			p.setError(newMalformedError("key entry field count is %d, expected at least 2", len(fields)))
			break
		}
		hash, rows := p.parseHex(fields[0]), p.parseCount(fields[1])
		if len(fields) == 2 {
			light = append(light, sketch.HashCount{Hash: hash, Rows: rows})
			continue
		}
		key := p.parseKey(fields[2:], types)
		if p.err == nil && key.Hash(types) != hash {
			p.err = fmt.Errorf("key hash mismatch: Spark computed %016x, expected %016x", hash, key.Hash(types))
		}
		heavy = append(heavy, sketch.HeavyHitter{Key: key, Hash: hash, Count: sketch.Count{Min: rows, Max: rows}})
	}
	return heavy, light
}

// parseKey decodes values, each base64 text or "-" for NULL, into a key whose columns have
// types.
func (p *resultParser) parseKey(values []string, types []schema.Type) sketch.Key {
	if len(values) != len(types) {
		p.setError(newMalformedError("key value count is %d, expected %d", len(values), len(types)))
		return nil
	}
	key := make(sketch.Key, len(values))
	for i, value := range values {
		if value == "-" {
			key[i].Null = true
		} else {
			key[i].Text = p.canonicalizeValue(p.parseBase64(value), types[i])
		}
	}
	return key
}

// canonicalizeValue converts text from the form that formatCastToText produces to the
// canonical text of type t.
func (p *resultParser) canonicalizeValue(text string, t schema.Type) string {
	var err error
	switch {
	case len(text) > sketch.MaxValueBytes:
		p.err = errcode.Limit.Errorf("a value of %d bytes is %w", len(text), sketch.ErrTooLong)
	case t.Kind == schema.Float:
		text, err = schema.CanonicalizeText(schema.Type{Kind: schema.Float, Bits: 64}, text)
	case t.Kind == schema.Timestamp:
		column := schema.Vector{Type: t, Int64s: []int64{0}}
		column.Int64s[0], err = strconv.ParseInt(text, 10, 64)
		text = string(column.AppendText(nil, 0))
	}
	if err != nil {
		p.setError(newMalformedError("key value is not a valid %s", t))
	}
	return text
}
