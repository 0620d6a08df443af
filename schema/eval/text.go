package eval

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/schema"
)

// compileTextFunction compiles the function name, which returns a string. It casts args to the
// function's parameter types.
func (c *Compiler) compileTextFunction(name string, args []operand) (_ operand, err error) {
	for i, arg := range args {
		parameterType := textType
		if name == "substring" && i > 0 {
			parameterType = intType
		}
		if arg.Kind == schema.Binary {
			return operand{}, &expr.UnsupportedError{Construct: name + " of a binary value"}
		}
		args[i], err = c.compileCast(arg, parameterType, false)
		if err != nil {
			return operand{}, err
		}
	}
	switch name {
	case "lower":
		lower := cases.Lower(language.Und)
		// The Caser does not treat U+0130 as a letter before a final sigma, so it is expanded first.
		convert := func(text []byte) []byte {
			return lower.Bytes(bytes.ReplaceAll(text, []byte("\u0130"), []byte("i\u0307")))
		}
		return mapText(args[0], newCaseMapper(convert, 'A')), nil
	case "upper":
		return mapText(args[0], newCaseMapper(cases.Upper(language.Und).Bytes, 'a')), nil
	case "trim": // Spark removes only spaces, not tabs or line breaks
		return mapText(args[0], func(text []byte) []byte { return bytes.Trim(text, " ") }), nil
	case "ltrim":
		return mapText(args[0], func(text []byte) []byte { return bytes.TrimLeft(text, " ") }), nil
	case "rtrim":
		return mapText(args[0], func(text []byte) []byte { return bytes.TrimRight(text, " ") }), nil
	case "substring":
		return compileSubstring(append(args, newConstant(intType, value{number: math.MaxInt32}))), nil
	case "concat":
		return compileConcat(newConstant(textType, value{}), args, false), nil
	case "concat_ws":
		return compileConcat(args[0], args[1:], true), nil
	}
	return operand{}, fmt.Errorf("unknown function %.40q", name)
}

func mapText(arg operand, convert func([]byte) []byte) operand {
	return operand{Type: textType, evaluate: func() value {
		v := arg.evaluate()
		if !v.isNull {
			v.text = convert(v.text)
		}
		return v
	}}
}

// newCaseMapper returns a function that applies convert, which uses Unicode's full case mapping as
// Spark does. Its fast path for ASCII toggles the case of the 26 letters from firstLetter.
func newCaseMapper(convert func([]byte) []byte, firstLetter byte) func([]byte) []byte {
	var buffer []byte
	return func(text []byte) []byte {
		buffer = append(buffer[:0], text...)
		for i, char := range buffer {
			if char >= utf8.RuneSelf {
				return convert(text)
			}
			if char-firstLetter < 26 {
				buffer[i] ^= 'a' - 'A'
			}
		}
		return buffer
	}
}

// compileSubstring compiles substring(args[0], args[1], args[2]). The position counts characters
// from 1, or from the end if it is negative.
func compileSubstring(args []operand) operand {
	return operand{Type: textType, evaluate: func() value {
		v, position, length := args[0].evaluate(), args[1].evaluate(), args[2].evaluate()
		if v.isNull || position.isNull || length.isNull {
			return null
		}
		start := max(position.number-1, 0)
		if position.number < 0 {
			start = int64(utf8.RuneCount(v.text)) + position.number
		}
		text := skipRunes(v.text, start)
		return value{text: text[:len(text)-len(skipRunes(text, length.number+min(start, 0)))]}
	}}
}

func skipRunes(text []byte, count int64) []byte {
	for ; count > 0 && len(text) > 0; count-- {
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return text
}

// compileConcat joins parts with separator. A NULL part is omitted if skipsNulls is true, and
// otherwise makes the result NULL.
func compileConcat(separator operand, parts []operand, skipsNulls bool) operand {
	var buffer []byte
	return operand{Type: textType, evaluate: func() value {
		delimiter := separator.evaluate()
		if delimiter.isNull {
			return null
		}
		buffer = buffer[:0]
		for _, part := range parts {
			switch v := part.evaluate(); {
			case !v.isNull:
				buffer = append(append(buffer, v.text...), delimiter.text...)
			case !skipsNulls:
				return null
			}
		}
		return value{text: buffer[:max(len(buffer)-len(delimiter.text), 0)]}
	}}
}
