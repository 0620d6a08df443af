// Package physical reads Spark's physical plans, and extracts the properties of a join
// that the advisor uses: broadcasts, hints, partitioning and the cost of its inputs.
//
//	structure := physical.ExtractStructure(explainOutput) // a client can apply StructurePattern instead
//	join := physical.ParseJoin(structure)
//	if join != nil && join.IsBroadcast() { ... }
//
// It supports the output of EXPLAIN COST from Spark 3.5 to 4.1. An unknown operator is treated
// as nondeterministic. All functions may be called concurrently.
package physical

import (
	"iter"
	"regexp"
	"strings"
)

// StructurePattern selects the structure of a plan from the output of EXPLAIN: its tree
// prefixes, operator names, sizes and a few keywords. The structure is the concatenation of the
// capture groups of all matches. It omits expressions, literals, column names, paths and
// options, which can contain secrets. The pattern is valid in both Go and Python.
const StructurePattern = `(\n[ :]*[:+]- |(?:Plan ==)\n)(?:\*\(\d+\) |!)?([A-Z][A-Za-z]*)` +
	`|( ENSURE_REQUIREMENTS)|(strategy=)(broadcast|merge|shuffle_hash|shuffle_replicate_nl)|Statistics\((sizeInBytes=[0-9.E+]+ [KMGTPE]?i?B)`

var structureRegexp = regexp.MustCompile(StructurePattern)

// ExtractStructure returns the parts of text that StructurePattern selects.
func ExtractStructure(text string) string {
	var structure strings.Builder
	for _, match := range structureRegexp.FindAllStringSubmatch(text, -1) {
		structure.WriteString(strings.Join(match[1:], ""))
	}
	return structure.String()
}

// Node is one operator in the tree of a Spark logical or physical plan.
type Node struct {
	// Name is the operator's name, such as SortMergeJoin.
	Name string
	// Details is the text that follows Name on the operator's line, such as "
	// ENSURE_REQUIREMENTS".
	Details  string
	Children []*Node
}

// Walk returns an iterator over n and its descendants, in preorder.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		stack := []*Node{n}
		for len(stack) > 0 {
			node := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if !yield(node) {
				return
			}
			for i := len(node.Children) - 1; i >= 0; i-- {
				stack = append(stack, node.Children[i])
			}
		}
	}
}

// operatorLine captures the tree prefix, the name and the details of an operator. A name ends
// where a keyword of StructurePattern starts.
var operatorLine = regexp.MustCompile(`^([ :+-]*)([A-Za-z]+?)((?: |strategy=|sizeInBytes=).*)?$`)

// parseTrees returns the root of each plan in structure, a result of ExtractStructure.
func parseTrees(structure string) []*Node {
	var roots, ancestors []*Node
	var indents []int
	for line := range strings.SplitSeq(strings.ReplaceAll(structure, "Plan ==", ""), "\n") {
		match := operatorLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		node := &Node{Name: match[2], Details: match[3]}
		indent := len(match[1])
		for len(indents) > 0 && indents[len(indents)-1] >= indent {
			indents = indents[:len(indents)-1]
		}
		ancestors = ancestors[:len(indents)]
		if len(ancestors) == 0 {
			roots = append(roots, node)
		} else {
			parent := ancestors[len(ancestors)-1]
			parent.Children = append(parent.Children, node)
		}
		ancestors = append(ancestors, node)
		indents = append(indents, indent)
	}
	return roots
}
