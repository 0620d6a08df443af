package wording_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/sketch"
)

// allMessages contains the zero value of each type that implements advisor.Message.
var allMessages = []advisor.Message{
	advisor.OutputWithinLimit{}, advisor.OutputExplodes{}, advisor.NoBroadcastSide{}, advisor.BelowBroadcastThreshold{},
	advisor.AboveBroadcastLimit{}, advisor.BroadcastNotNeeded{}, advisor.BroadcastProfileStale{}, advisor.BelowBroadcastLimit{},
	advisor.BelowSkewThreshold{}, advisor.AboveSkewThreshold{}, advisor.MostPartitionsEmpty{}, advisor.AboveSkewFactor{},
	advisor.WithinSkewFactor{}, advisor.DominantKeyNotNull{}, advisor.NullKeyMatches{}, advisor.NullKeyDominates{},
	advisor.AQESplitNotExpected{}, advisor.AQESplitInsufficient{}, advisor.AQESplitSufficient{}, advisor.SplitInputUnstable{},
	advisor.SplitProfileStale{}, advisor.NoSplittableKey{}, advisor.MatchesAboveLimit{}, advisor.MatchesBelowLimit{},
	advisor.KeySkewRatio{}, advisor.GroupLimitApplies{}, advisor.WriteBuffersKey{}, advisor.WindowSortsKey{}, advisor.WindowBuffersKey{},
	advisor.DistinctPairsSpread{}, advisor.ListIsOneRow{}, advisor.PartialResultsMerge{}, advisor.PartialAggregationApplies{},

	advisor.AQEAboveLimit{}, advisor.AQEUnsplittableSide{}, advisor.AQEAlreadyPartitioned{}, advisor.AQEDisabled{},
	advisor.AQEPartitioningRequired{}, advisor.AQEBelowThreshold{}, advisor.AQEBelowSkewFactor{}, advisor.AQEAveragedBlockSizes{},
	advisor.AQESingleInputSplit{}, advisor.AQEBelowTargetSize{}, advisor.AQEDeduplicatedSide{}, advisor.AQESplitObserved{},
	advisor.AQEUnexplained{}, advisor.SkewObserved{},

	advisor.FixExplosion{}, advisor.RelyOnAutoBroadcast{}, advisor.BroadcastTable{}, advisor.KeepJoin{}, advisor.IncreasePartitions{},
	advisor.SeparateNullKeys{}, advisor.RelyOnAQE{}, advisor.SeparateHotKeys{}, advisor.DeduplicateRight{}, advisor.SaltHotKeys{},
	advisor.SaltUnsupported{}, advisor.KeepQuery{}, advisor.RebalanceWrite{}, advisor.SplitWindowRanges{}, advisor.BroadcastAggregates{},
	advisor.ReconsiderList{}, advisor.AggregateInTwoPhases{}, advisor.RelyOnPartialAggregation{},

	advisor.WarnSkewAfterRepartition{}, advisor.WarnSavedKeysDropped{}, advisor.WarnNoNullsToSplit{},
	advisor.WarnSplitReplacedBySalt{}, advisor.WarnKeyTypesDiffer{}, advisor.WarnStaleProfile{}, advisor.WarnKeyOnlyProfile{},
	advisor.WarnOversizedAutoBroadcast{}, advisor.WarnPlaceholderKeys{}, advisor.WarnEstimatedMatches{}, advisor.WarnSaltOverhead{},
	advisor.WarnDownstreamSkew{}, advisor.WarnExtraCondition{},

	advisor.OutputDependsOnCondition{}, advisor.PairsDominate{}, advisor.PlannedBroadcast{}, advisor.ShuffleHinted{},
	advisor.FilesBelowBroadcastThreshold{}, advisor.Straggler{}, advisor.KeyExceedsMean{}, advisor.SplitInputCostly{},
	advisor.SplitBreaksReferences{}, advisor.AQEBroadcastJoin{}, advisor.BalanceExplosion{}, advisor.KeepBroadcast{},
	advisor.KeepSmallJoin{}, advisor.OverridePlan{}, advisor.WarnSkewRemains{}, advisor.WarnUnmodeledSetting{}, advisor.WarnNoMatches{},

	advisor.NearDuplicateKeys{}, advisor.NonUTF8Keys{}, advisor.QuotedEmptyKeys{}, advisor.UnevenFiles{}, advisor.UnevenRowGroups{},
	advisor.UnevenPartitions{}, advisor.SmallFiles{}, advisor.GoodPartitionColumn{}, advisor.PoorPartitionColumn{},
}

// listMessageTypeNames returns the types that declare GetCode in the source of package advisor.
func listMessageTypeNames(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("../*.go")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Recv != nil && method.Name.Name == "GetCode" {
				names = append(names, types.ExprString(method.Recv.List[0].Type))
			}
		}
	}
	return names
}

func TestEveryCodeHasWording(t *testing.T) {
	var testedNames []string
	for _, message := range allMessages {
		testedNames = append(testedNames, reflect.TypeOf(message).Name())
		if text := wording.FormatMessage(message); text == string(message.GetCode()) || strings.Contains(text, "%!") {
			t.Errorf("%T is formatted as %q", message, text)
		}
	}
	declaredNames := listMessageTypeNames(t)
	if len(declaredNames) != len(testedNames) {
		t.Errorf("package advisor declares %d message types, and allMessages has %d", len(declaredNames), len(testedNames))
	}
	for _, name := range declaredNames {
		if !slices.Contains(testedNames, name) {
			t.Errorf("advisor.%s is missing from allMessages", name)
		}
	}
}

func TestCodesAreUniqueAndDocumented(t *testing.T) {
	var documentation string
	for _, path := range []string{"../../docs/advice.md", "../../docs/sources.md"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		documentation += string(text)
	}
	codes := []advisor.Code{wording.CodeImbalancedSalts}
	for _, message := range allMessages {
		codes = append(codes, message.GetCode())
	}
	kebabCase := regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	for i, code := range codes {
		if slices.Contains(codes[:i], code) {
			t.Errorf("code %q is used twice", code)
		}
		if !kebabCase.MatchString(string(code)) {
			t.Errorf("code %q is not in kebab case", code)
		}
		if !strings.Contains(documentation, "`"+string(code)+"`") {
			t.Errorf("code %q is not documented", code)
		}
	}
}

func TestFormatImbalancedSaltsNamesKeyAndCounts(t *testing.T) {
	const expected = `Key "a, NULL" did not spread: 9,000 of its 10,000 rows got one salt.`
	if actual := wording.FormatImbalancedSalts(sketch.Key{{Text: "a"}, {Null: true}}, 9000, 10_000); !strings.HasPrefix(actual, expected) {
		t.Errorf("warning is %q, expected the prefix %q", actual, expected)
	}
}
