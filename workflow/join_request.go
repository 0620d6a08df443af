package workflow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/workflow/cluster"
)

// JoinRequest specifies a join's inputs, key columns and planning options.
type JoinRequest struct {
	// Inputs is indexed by plan.Side.
	Inputs [2]InputRequest
	// On contains one entry per key column, in the form COLUMN or LEFT_COLUMN=RIGHT_COLUMN.
	// Each column may be an expression.
	On []string
	// Type is any of plan.JoinTypeAliases, or empty for an inner join.
	Type     string
	NullSafe bool
	// KeyType is the kind to which key columns of different types are cast for comparison, or
	// schema.Other if unspecified.
	KeyType schema.Kind
	// HasExtraCondition is set if the caller will add a join predicate besides key equality.
	HasExtraCondition bool
	// AllowExplosion is set if a many-to-many join is intended. The plan then uses salts to
	// balance the output rows.
	AllowExplosion bool
	// FramePlan, if set, supplies Spark's physical plan for a join of two DataFrames.
	FramePlan *FramePlan
	// OnlyIfSkewed keeps the plain join unless its shuffle is skewed, and skips the rescans that
	// count the hot keys' matching rows exactly. KeepsColumnReferences forbids recommending a
	// plan that ends in a union.
	OnlyIfSkewed, KeepsColumnReferences bool

	// Strategy forces a plan.Strategy, unless it is empty or auto.
	Strategy string
	// SavedPlan, if set, is used in place of a new plan. It supplies On, Type and NullSafe.
	SavedPlan *plan.Plan
	// SparkSettings maps Spark configuration property names to their values.
	SparkSettings map[string]string
	// BroadcastLimit is the maximum size in memory of a broadcast, such as 500MB, or empty for
	// advisor.DefaultBroadcastLimit.
	BroadcastLimit string
	// NextOperator is the operator after the join that uses the same key: group-by, window,
	// join, or empty for none.
	NextOperator string
	// Serverless is set if Spark's settings cannot be changed.
	Serverless bool

	// MaxAge is the maximum age of a stored profile, or 0 for no limit. StoredOnly forbids
	// reading the source of a stored profile.
	MaxAge     time.Duration
	StoredOnly bool
	// OnSpark selects the Spark cluster for source profiling and join execution.
	OnSpark bool

	// KeepBothKeys makes the DataFrame steps keep both sides' key columns.
	KeepBothKeys bool
	// Splice restricts the plan to hints and salts, and enables generation of GeneratedCode.Splice.
	Splice bool
	// HotKeysTable names the table from which the generated code reads its hot keys at run time.
	HotKeysTable string
	// SkewHint enables generation of GeneratedCode.SkewHintSQL, the plain join with Databricks'
	// SKEW hint.
	SkewHint bool
}

// joinTask contains a validated JoinRequest, and the inputs and Spark session that are
// opened for it.
type joinTask struct {
	*Workflow
	request JoinRequest
	// advisorRequest is the advisor's input. computeAdvice sets its On field and its profiles.
	advisorRequest advisor.Request
	keyColumns     [2][]string
	keyType        schema.Kind

	// resolveInputs sets inputs and session. session is nil unless request.OnSpark is set.
	inputs  [2]*Input
	session *cluster.Session
}

// newJoinTask validates request without reading its tables, and returns a joinTask for it.
func (w *Workflow) newJoinTask(request JoinRequest) (*joinTask, error) {
	if err := w.checkCluster(request.OnSpark); err != nil {
		return nil, err
	}
	task := &joinTask{Workflow: w, request: request, keyType: request.KeyType, advisorRequest: advisor.Request{
		Join:                  plan.Join{Type: plan.NormalizeJoinType(request.Type), NullSafe: request.NullSafe},
		Strategy:              plan.Strategy(strings.ToLower(request.Strategy)),
		Conf:                  request.SparkSettings,
		Then:                  request.NextOperator,
		Serverless:            request.Serverless,
		HasExtraCondition:     request.HasExtraCondition,
		AllowExplosion:        request.AllowExplosion,
		OnlyIfSkewed:          request.OnlyIfSkewed,
		KeepsColumnReferences: request.KeepsColumnReferences || request.Splice,
		IsSplice:              request.Splice,
		HasHotKeysTable:       request.HotKeysTable != "",
	}}
	var err error
	task.keyColumns, err = parseJoinKey(request.On)
	if err == nil && request.SavedPlan != nil {
		err = task.applySavedPlan(request.SavedPlan)
	}
	if err != nil {
		return nil, err
	}
	if request.Splice && (request.SavedPlan != nil || strings.HasPrefix(string(task.advisorRequest.Strategy), "split")) {
		return nil, errcode.Invalid.Errorf("a splice is a hint or a salt, so it excludes a saved plan and a split %s", option.Strategy)
	}
	if len(task.keyColumns[plan.Left]) == 0 {
		return nil, errcode.Invalid.Errorf("the join's key is missing; pass %s", option.On)
	}
	task.advisorRequest.BroadcastLimit, err = spark.ParseSize(option.BroadcastLimit.String(), request.BroadcastLimit)
	if err != nil {
		return nil, err
	}
	for _, side := range plan.Sides {
		if err := request.Inputs[side].validate(side.String(), task.keyColumns[side]); err != nil {
			return nil, err
		}
		task.advisorRequest.Inputs[side] = request.Inputs[side].newAdvisorInput(side.String())
	}
	return task, task.advisorRequest.Validate()
}

// parseJoinKey parses on, which has the format of JoinRequest.On, and returns the key column
// names of each side.
func parseJoinKey(on []string) (keyColumns [2][]string, err error) {
	for _, pair := range on {
		left, right := pair, pair
		if index := expr.IndexOutsideParentheses(pair, '='); index >= 0 {
			left, right = pair[:index], pair[index+1:]
		}
		if _, _, hasOr := expr.CutTopLevel(strings.ToUpper(right), " OR "); hasOr && expr.IndexOutsideParentheses(right, '=') >= 0 {
			return keyColumns, errcode.Invalid.Errorf("%s has an OR of equalities, which Spark runs as a nested-loop join; "+
				"write it as a union of one join for each equality, and advise on each", option.On)
		}
		if left == "" || right == "" {
			return keyColumns, errcode.Invalid.Errorf("%s accepts COLUMN or LEFT_COLUMN=RIGHT_COLUMN, not %q", option.On, pair)
		}
		keyColumns[plan.Left] = append(keyColumns[plan.Left], left)
		keyColumns[plan.Right] = append(keyColumns[plan.Right], right)
	}
	return keyColumns, nil
}

// applySavedPlan copies the key columns, key type, join type and NullSafe from saved to t.
// It returns an error if t.request specifies a different join or forces a strategy.
func (t *joinTask) applySavedPlan(saved *plan.Plan) error {
	var keyColumns [2][]string
	for _, pair := range saved.On {
		isCast := false
		for side, column := range pair.Columns {
			keyColumns[side] = append(keyColumns[side], column.Name)
			isCast = isCast || column.Type.Kind != pair.As.Kind
		}
		if isCast && (pair.As.Kind == schema.Int || pair.As.Kind == schema.Text) {
			t.keyType = cmp.Or(t.keyType, pair.As.Kind)
		}
	}
	requested := &t.advisorRequest
	hasOtherKey := len(t.request.On) > 0 && !slices.EqualFunc(slices.Concat(t.keyColumns[:]...), slices.Concat(keyColumns[:]...), schema.EqualKeyNames)
	hasOtherType := t.request.Type != "" && requested.Type != saved.Type || requested.NullSafe && !saved.NullSafe
	forcesStrategy := requested.Strategy != "" && requested.Strategy != plan.Auto
	if hasOtherKey || hasOtherType || forcesStrategy {
		return errcode.Invalid.Errorf("the plan is for a %s join on %s; with a plan, leave out %s, %s, %s and %s",
			saved.Type, strings.Join(keyColumns[plan.Left], ","), option.On, option.JoinType, option.NullSafe, option.Strategy)
	}
	t.keyColumns = keyColumns
	requested.Type = saved.Type
	requested.NullSafe = saved.NullSafe
	requested.SavedPlan = saved
	return nil
}
