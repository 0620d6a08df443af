package plan

import (
	"cmp"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
)

// Side is one of a join's two inputs. It is the index into any array of length 2 that
// has an element for each input.
type Side int

// Values of Side. Left is index 0 and Right is index 1.
const (
	Left Side = iota
	Right
)

// Sides lists Left and Right, in index order.
var Sides = [2]Side{Left, Right}

// Other returns Right if s is Left, and Left if s is Right.
func (s Side) Other() Side { return 1 - s }

func (s Side) String() string { return [...]string{"left", "right"}[s] }

// ParseSide returns the side called name, which must be "left" or "right".
func ParseSide(name string) (Side, error) {
	if name == Right.String() {
		return Right, nil
	}
	return Left, errcode.CheckAllowedValue("side", name, "left", "right")
}

// JoinType specifies which matched and unmatched rows a join outputs. Each value is a valid
// how argument of Spark's DataFrame.join.
type JoinType string

// Values of JoinType. Semi and Anti are Spark's left semi and left anti joins.
const (
	Inner      JoinType = "inner"
	LeftOuter  JoinType = "left"
	RightOuter JoinType = "right"
	Full       JoinType = "full"
	Semi       JoinType = "semi"
	Anti       JoinType = "anti"
)

// JoinTypes lists every valid JoinType.
var JoinTypes = []JoinType{Inner, LeftOuter, RightOuter, Full, Semi, Anti}

// JoinTypeAliases maps each of Spark's join type names, in lower case and without
// underscores, to its JoinType. The Python client's alias table is generated from this map.
var JoinTypeAliases = map[string]JoinType{
	"inner": Inner, "left": LeftOuter, "leftouter": LeftOuter, "right": RightOuter, "rightouter": RightOuter,
	"full": Full, "fullouter": Full, "outer": Full, "semi": Semi, "leftsemi": Semi, "anti": Anti, "leftanti": Anti,
}

// NormalizeJoinType returns the join type that name is an alias of, or Inner if name is
// empty. It returns an unknown name as a JoinType that fails validation.
func NormalizeJoinType(name string) JoinType {
	name = strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(cmp.Or(name, string(Inner))))
	return cmp.Or(JoinTypeAliases[name], JoinType(name))
}

// KeepsUnmatchedRows reports whether the output includes the rows of side that have no match.
func (t JoinType) KeepsUnmatchedRows(side Side) bool {
	return t == Full || side == Left && (t == LeftOuter || t == Anti) || side == Right && t == RightOuter
}

// PreservesSide reports whether replicating a row of side to several tasks could add a row
// to the output. Spark neither broadcasts a preserved side nor splits the partitions of
// the opposite side.
func (t JoinType) PreservesSide(side Side) bool {
	return t.KeepsUnmatchedRows(side) || t == Semi && side == Left
}

// IsExistenceJoin reports whether t is a semi or anti join, whose output is a subset of
// the left side's rows.
func (t JoinType) IsExistenceJoin() bool { return t == Semi || t == Anti }

// ExplainBroadcastRestriction returns the reason why a side that t preserves cannot be
// broadcast, as a clause to follow "cannot be broadcast:".
func (t JoinType) ExplainBroadcastRestriction() string {
	if t == Full {
		return "a full join preserves both sides, and no task could tell that a row has no match in another task"
	}
	return "the " + string(t) + " join preserves it, so several tasks could output the same row"
}

// Join describes an equi-join by its type, key columns and NULL semantics.
type Join struct {
	Type JoinType
	// On contains one KeyPair for each join column.
	On []KeyPair
	// NullSafe is true if NULL keys compare equal, as with Spark's <=> operator.
	NullSafe bool
}

// ListKeyTypes returns the comparison type, KeyPair.As, of each element of j.On.
func (j Join) ListKeyTypes() []schema.Type {
	types := make([]schema.Type, len(j.On))
	for i, pair := range j.On {
		types[i] = pair.As
	}
	return types
}
