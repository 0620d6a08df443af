package advisor

import (
	"regexp"
	"strings"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
)

// KeyMismatch identifies a formatting difference that prevents equivalent key values from
// comparing equal.
type KeyMismatch int

// Values of KeyMismatch. NoMismatch means that no difference in formatting was found.
const (
	NoMismatch           KeyMismatch = iota
	MismatchWhitespace               // the values differ in leading or trailing whitespace
	MismatchCase                     // the values differ in letter case
	MismatchFraction                 // the values differ in a zero fractional part, as 7 and 7.0 do
	MismatchLeadingZeros             // the values differ in leading zeros, as 7 and 007 do
)

var zeroFraction = regexp.MustCompile(`\.0*$`)

// keyNormalizers maps each KeyMismatch to a function that removes that difference from a key
// value's text.
var keyNormalizers = [...]func(string) string{
	MismatchWhitespace:   strings.TrimSpace,
	MismatchCase:         strings.ToLower,
	MismatchFraction:     func(text string) string { return zeroFraction.ReplaceAllString(text, "") },
	MismatchLeadingZeros: func(text string) string { return strings.TrimLeft(text, "0") },
}

// addNoMatchesWarning adds WarnNoMatches if both inputs have non-NULL keys and none is
// estimated to match.
func (e *evaluation) addNoMatchesWarning() {
	const minUnmatchedShare = 0.999999 // the threshold is 1, minus a tolerance for rounding error
	for _, input := range e.advice.InputStats {
		if input.Rows == input.NullRows || input.UnmatchedKeyShare < minUnmatchedShare {
			return
		}
	}
	var keys [2][]sketch.Key
	warning := WarnNoMatches{KeyTypes: e.ListKeyTypes()}
	for _, side := range plan.Sides {
		for _, key := range e.keys {
			if !key.hasNull && key.Counts[side].Min > 0 {
				keys[side] = append(keys[side], key.Key)
			}
		}
		if len(keys[side]) > 0 {
			warning.Examples[side] = keys[side][0]
		}
	}
	for mismatch := NoMismatch + 1; int(mismatch) < len(keyNormalizers); mismatch++ {
		if examples, found := findEquivalentKeys(keys, keyNormalizers[mismatch]); found {
			warning.Mismatch = mismatch
			warning.Examples = examples
			break
		}
	}
	e.addWarning(warning)
}

// findEquivalentKeys returns an element of each of keys such that the two are equal after
// normalize is applied to their values.
func findEquivalentKeys(keys [2][]sketch.Key, normalize func(string) string) (examples [2]sketch.Key, found bool) {
	normalizeKey := func(key sketch.Key) string {
		var text strings.Builder
		for _, value := range key {
			text.WriteString(normalize(value.Text) + "\x00")
		}
		return text.String()
	}
	leftKeys := map[string]sketch.Key{}
	for _, key := range keys[plan.Left] {
		leftKeys[normalizeKey(key)] = key
	}
	for _, key := range keys[plan.Right] {
		if leftKey, ok := leftKeys[normalizeKey(key)]; ok {
			return [2]sketch.Key{leftKey, key}, true
		}
	}
	return examples, false
}
