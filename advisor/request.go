package advisor

import (
	"cmp"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/physical"
	"github.com/unskew/unskew/stats"
)

const (
	// DefaultBroadcastLimit is the default of Request.BroadcastLimit, in bytes. It is empirical:
	// a larger limit avoids more shuffles, but uses more executor memory.
	DefaultBroadcastLimit = 200 << 20
	// MaxTrustedAge is the age at which a profile becomes stale if its source cannot be checked
	// for changes. 48 hours tolerates one failed daily refresh.
	MaxTrustedAge = 48 * time.Hour
	// maxScale is an arbitrary limit on Input.Scale that keeps scaled sizes finite.
	maxScale = 1e9
)

// Request contains the join, the input profiles, the Spark settings and the planning options
// for AdviseJoin.
type Request struct {
	plan.Join
	Inputs [2]Input
	// Strategy overrides the strategy of Advice.Plan, unless it is plan.Auto or empty. It does
	// not change Advice.Verdict.
	Strategy plan.Strategy
	// SavedPlan, if not nil, is adapted to Inputs and returned as Advice.Plan, instead of the
	// recommended plan.
	SavedPlan *plan.Plan
	// Conf maps the names of Spark settings to their values.
	Conf map[string]string
	// BroadcastLimit is the largest size in memory, in bytes, that the plan may
	// broadcast. Zero means DefaultBroadcastLimit.
	BroadcastLimit int64
	// Then is the operator that follows the join on the same key: "group-by", "window",
	// "join", or empty for none.
	Then string
	// Serverless is true if Spark settings cannot be changed. Advice.Settings and
	// AQEPrediction.Settings are then empty.
	Serverless bool
	// HasExtraCondition is true if the join has a condition besides key equality.
	HasExtraCondition bool
	// AllowExplosion is true if a many-to-many join is intended. The plan for VerdictExplosion
	// then uses salts to balance the output rows.
	AllowExplosion bool
	// OnlyIfSkewed is true if Advice.Plan must be the plain join when the shuffle is not skewed,
	// regardless of Advice.Verdict. AllowExplosion, Strategy, SavedPlan and HasHotKeysTable
	// override it.
	OnlyIfSkewed bool
	// KeepsColumnReferences is true if the recommended plan must not end in a union, after which
	// a reference to an input DataFrame's column does not resolve.
	KeepsColumnReferences bool
	// IsSplice is true if the plan is applied by editing the caller's statement, which cannot set the join's
	// partition count. It requires KeepsColumnReferences.
	IsSplice bool
	// HasHotKeysTable is true if the generated code reads its hot keys at run time. It forces
	// plan.Salt, and sets Advice.RuntimeSalts.
	HasHotKeysTable bool
	// Physical is Spark's physical plan for the plain join, or nil if it is unknown.
	Physical *physical.Join
	// IsKnownSlow is true if an event log shows that the plain join is slow. Uneven partitions then
	// count as skew, whatever their size.
	IsKnownSlow bool
	// ObservedAQE, if not nil, is what AQE did to the plain join. It replaces the prediction.
	ObservedAQE *AQEPrediction
}

// Input contains the profile and the physical properties of one side of a join, or of the
// table of a Grouping.
type Input struct {
	Name    string
	Profile *stats.Profile
	// ExactCounts is nil, or a summary of the same rows that has exact counts for the
	// keys that SelectExactCountKeys returned for the other side.
	ExactCounts *sketch.Summary
	// StaleReason is a clause that explains why Profile may be out of date. It is empty
	// if Profile is current.
	StaleReason string
	// Bucketed is true if the input is already partitioned by the key.
	Bucketed bool
	// IsAggregated is true if the input is partitioned by the key because it is aggregated by it.
	IsAggregated bool
	// Unstable is true if two reads of the input may return different rows.
	Unstable bool
	// IsApproximate is true if Profile describes a different table with a similar key
	// distribution, so its counts are not upper bounds for the input.
	IsApproximate bool
	// Columns lists the columns that Spark reads. If it is empty, they are Profile.Columns.
	Columns []schema.Column
	// Blocks, if not zero, bounds the number of map tasks that write the hottest key, and
	// overrides the estimate from Profile.Layout.
	Blocks spark.BlockBounds
	// Scale multiplies the input's row count. Zero means 1.
	Scale float64
	// SaltBy names the columns that are hashed to select a row's salt. If it is empty, they
	// default to Profile.Sample.SaltColumns.
	SaltBy []string
}

func (in *Input) getScale() float64 { return cmp.Or(in.Scale, 1) }

func (in *Input) isStale() bool { return in.StaleReason != "" }

// isBounded reports whether in.Profile is neither stale nor approximate, and therefore
// bounds the input's size. A broadcast or a hash join of the input requires that bound.
func (in *Input) isBounded() bool { return !in.isStale() && !in.IsApproximate }

// hasKeyOnlyProfile reports whether in.Profile omits the size of columns that the table may have.
func (in *Input) hasKeyOnlyProfile() bool {
	return in.HasUnknownColumns() && len(in.Profile.Columns) <= len(in.Profile.Key)
}

func (in *Input) validateScale() error {
	if scale := in.getScale(); !(scale > 0 && scale <= maxScale) { // also rejects NaN
		return errcode.Invalid.Errorf("the scale of %s must be above 0 and at most %g, not %g", in.Name, maxScale, scale)
	}
	return nil
}

// HasUnknownColumns reports whether the table may have columns that in.Profile.Columns
// omits. That is the case if the list is empty, or if a client streamed the rows.
func (in *Input) HasUnknownColumns() bool {
	origin := in.Profile.Origin
	return len(in.Profile.Columns) == 0 || origin.Source == "" && (origin.Format == "rows" || origin.Format == "arrow")
}

// Validate returns an error if r is invalid. It does not read the profiles, so they may be nil.
func (r *Request) Validate() error {
	_, settingsErr := spark.ParseSettings(r.Conf)
	return cmp.Or(settingsErr,
		errcode.CheckAllowedValue("join type", r.Type, plan.JoinTypes...),
		errcode.CheckAllowedValue("strategy", r.Strategy, append([]plan.Strategy{"", plan.Auto}, plan.Strategies...)...),
		errcode.CheckAllowedValue("following operator", r.Then, "", "group-by", "window", "join"),
		r.Inputs[plan.Left].validateScale(), r.Inputs[plan.Right].validateScale(), r.validateHotKeysTable())
}

func (r *Request) validateHotKeysTable() error {
	if r.HasHotKeysTable && (r.SavedPlan != nil || r.forcesStrategy() && r.Strategy != plan.Salt) {
		return errcode.Invalid.Errorf("%s salts the keys in the table, so it excludes a saved plan and any other %s", option.HotKeysTable, option.Strategy)
	}
	return nil
}

func (r *Request) forcesStrategy() bool { return r.Strategy != plan.Auto && r.Strategy != "" }

// SelectExactCountKeys returns the hashes of the keys in summary whose rows should be
// counted exactly on the other side of a join. A sketch's bounds cannot distinguish between
// 0, 1 and 3 matching rows, and a hot key's output row count is proportional to that number.
func SelectExactCountKeys(summary *sketch.Summary) []uint64 {
	var hashes []uint64
	for _, frequencies := range []*sketch.FrequencySketch{summary.NonNullKeys(), summary.NullKeys()} {
		if frequencies.IsExact() {
			for _, key := range frequencies.BuildKMVSample().Keys {
				hashes = append(hashes, key.Hash)
			}
			continue
		}
		for _, key := range frequencies.ListHeavyHitters(0) {
			hashes = append(hashes, key.Hash)
		}
	}
	return hashes
}

// SelectPlannedCountKeys is like SelectExactCountKeys, but returns only the hashes of the
// heavy hitters in summary that a plan may salt or split: those with at least
// sketch.MinShare of the rows and minHotKeyRows rows.
func SelectPlannedCountKeys(summary *sketch.Summary) []uint64 {
	var hashes []uint64
	for _, frequencies := range []*sketch.FrequencySketch{summary.NonNullKeys(), summary.NullKeys()} {
		keys := frequencies.ListHeavyHitters(max(sketch.ComputeHotThreshold(sketch.MinShare, summary.RowCount()), minHotKeyRows))
		for _, key := range keys[:min(len(keys), maxPlanKeys)] {
			hashes = append(hashes, key.Hash)
		}
	}
	return hashes
}
