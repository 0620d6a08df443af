package physical

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/expr"
)

// description indexes the column lists in the EXPLAIN FORMATTED text of a plan. An operator's
// one-line description omits the output of a shuffle or an aggregate, and truncates long lists. The
// text has no operator IDs in common with the tree, so each list is indexed by related text.
type description map[descriptionKey][]string

type descriptionKey struct {
	role Role
	// text is a shuffle's arguments, an aggregate's keys and first function, or a list's first item.
	text string
	// count is the length of a list that is indexed by its first item.
	count int
}

var listLinePattern = regexp.MustCompile(`^(\w+) \[\d+\]: (\[.*\])$`)

func parseDescription(text string) description {
	lists := description{}
	for block := range strings.SplitSeq(text, "\n\n") {
		fields := map[string][]string{}
		for line := range strings.SplitSeq(block, "\n") {
			if match := listLinePattern.FindStringSubmatch(line); match != nil {
				fields[match[1]] = splitList(match[2])
			} else if arguments, found := strings.CutPrefix(line, "Arguments: "); found && strings.Contains(arguments, "artition") {
				lists[descriptionKey{role: RoleShuffle, text: arguments}] = fields["Input"]
			}
		}
		if output := fields["Output"]; len(output) > 0 {
			lists[newListKey(output[:min(len(output), comparedItemCount)], len(output))] = output
		}
		if results := fields["Results"]; results != nil {
			lists[newAggregateKey(fields["Keys"], fields["Functions"])] = results
		}
	}
	return lists
}

// comparedItemCount is the number of leading items that identify a truncated list. Spark prints 24
// by default.
const comparedItemCount = 24

func newListKey(firstItems []string, count int) descriptionKey {
	return descriptionKey{text: strings.Join(firstItems, ", "), count: count}
}

func newAggregateKey(keys, functions []string) descriptionKey {
	return descriptionKey{role: RoleAggregate, text: strings.Join(slices.Concat(keys, functions[:min(len(functions), 1)]), ", ")}
}

var truncationPattern = regexp.MustCompile(`^\.\.\. (\d+) more fields?$`)

// findOutput returns the value of Operator.output for o.
func (d description) findOutput(o *Operator) []string {
	var items []string
	switch o.Role {
	case RoleShuffle:
		return d[descriptionKey{role: RoleShuffle, text: o.arguments}]
	case RoleAggregate:
		return d[newAggregateKey(o.getNamedList("keys=", "key="), o.getNamedList("functions="))]
	case RoleProject:
		items = splitList(o.arguments)
	case RoleScan, RoleAlias:
		items = findAttributeList(o.arguments)
	}
	if len(items) == 0 {
		return nil
	}
	match := truncationPattern.FindStringSubmatch(items[len(items)-1])
	if match == nil {
		return items
	}
	printed := items[:len(items)-1]
	omittedCount, _ := strconv.Atoi(match[1]) // a count that overflows matches no list
	return d[newListKey(printed[:min(len(printed), comparedItemCount)], len(printed)+omittedCount)]
}

var attributeListPattern = regexp.MustCompile(`\[[^\[\]]+#\d[^\[\]]*\]`)

// findAttributeList returns the items of the first list of attributes in arguments.
func findAttributeList(arguments string) []string {
	inner, _ := expr.CutEnclosed(attributeListPattern.FindString(arguments), "[")
	items := expr.SplitTopLevel(inner, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}

// splitAlias splits item, an element of Operator.output, into its attribute and the expression that
// defines it. definition is empty unless item has the form DEFINITION AS ATTRIBUTE.
func splitAlias(item string) (attribute *expr.Node, definition string) {
	if before, after, isAlias := expr.CutTopLevel(item, " AS "); isAlias {
		item, definition = after, before
	}
	match := outputAttributePattern.FindStringSubmatch(item)
	if match == nil {
		return &expr.Node{Kind: expr.Column, Path: []string{""}}, definition
	}
	return &expr.Node{Kind: expr.Column, Text: match[2], Path: []string{match[1]}}, definition
}

var outputAttributePattern = regexp.MustCompile(`(?s)^(.*)#(\d+)L?$`)

// ListOutput returns the attribute of each output column of o, or nil if the plan does not show them.
func (o *Operator) ListOutput() (attributes []*expr.Node) {
	switch {
	case o.output != nil:
		for _, item := range o.output {
			attribute, _ := splitAlias(item)
			attributes = append(attributes, attribute)
		}
	case len(o.Children) == 0:
	case o.Role == RoleJoin && len(o.Children) == 2 && !strings.Contains(o.arguments, "LeftSemi") && !strings.Contains(o.arguments, "LeftAnti"):
		if left, right := o.Children[0].ListOutput(), o.Children[1].ListOutput(); left != nil && right != nil {
			attributes = slices.Concat(left, right)
		}
	case slices.Contains([]Role{RoleShuffle, RoleBroadcast, RoleFilter, RoleReorder, RoleUnion, RoleJoin}, o.Role):
		attributes = o.Children[0].ListOutput()
	}
	return attributes
}
