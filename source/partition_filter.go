package source

import (
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
)

var (
	conditionSyntax = regexp.MustCompile(`(?s)^\s*(.+?)\s*(!=|<=|>=|=|<|>)\s*(.*?)\s*$`)
	numberSyntax    = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)
)

// ParseCondition splits condition, an element of Options.Where, into its column, operator
// and value. It removes enclosing single quotes from the value.
func ParseCondition(condition string) (column, operator, value string, err error) {
	parts := conditionSyntax.FindStringSubmatch(condition)
	if parts == nil {
		return "", "", "", errcode.Invalid.Errorf("%s %q: expected COLUMN=VALUE, or one of the operators != < <= > >=", option.Where, condition)
	}
	value = parts[3]
	if len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
		value = value[1 : len(value)-1]
	}
	return parts[1], parts[2], value, nil
}

// FilterPartitions removes from info.Files each file whose partition values do not satisfy
// all conditions, which have the syntax of Options.Where. Two numbers are compared
// numerically, and other values are compared as text. As in SQL, a NULL value satisfies no
// condition, except COLUMN = NullPartition.
func (info *Info) FilterPartitions(conditions []string) error {
	for _, condition := range conditions {
		column, operator, operand, err := ParseCondition(condition)
		if err != nil {
			return err
		}
		i, err := info.findPartitionIndex(column)
		if err != nil {
			return errcode.Invalid.Errorf("%s filters only by partition columns: %w", option.Where, err)
		}
		if operand != NullPartition {
			operand, err = schema.CanonicalizeText(info.PartitionBy[i].Type, operand)
			if err != nil {
				return errcode.Invalid.Errorf("%s %q: %w", option.Where, condition, err)
			}
		}
		previousCount := len(info.Files)
		info.Files = slices.DeleteFunc(info.Files, func(f File) bool { return !satisfiesCondition(f.Partition[i], operator, operand) })
		if previousCount > 0 && len(info.Files) == 0 {
			return errcode.Invalid.Errorf("%s: no partition satisfies %s %q", info.GetDisplayName(), option.Where, condition)
		}
	}
	return nil
}

func satisfiesCondition(v schema.Value, operator, operand string) bool {
	if operand == NullPartition {
		return operator == "=" && v.Null || operator == "!=" && !v.Null
	}
	if v.Null {
		return false
	}
	order := strings.Compare(v.Text, operand)
	if numberSyntax.MatchString(v.Text) && numberSyntax.MatchString(operand) {
		a, _ := new(big.Rat).SetString(v.Text)
		b, _ := new(big.Rat).SetString(operand)
		order = a.Cmp(b)
	}
	if operator == "!=" {
		return order != 0
	}
	return strings.Contains(operator, []string{"<", "=", ">"}[order+1])
}
