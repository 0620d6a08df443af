package workflow

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/workflow/access"
)

// GroupingRequest specifies the table, key columns and aggregate of the group-by, window or
// write for AdviseGrouping.
type GroupingRequest struct {
	Input InputRequest
	// GroupBy, Window and WriteBy list the key columns. Exactly one of them must be set.
	GroupBy, Window, WriteBy []string
	// Aggregate is a plan.Aggregate, in any case and with either _ or -. The default is sum.
	Aggregate string
	// Values lists the aggregated columns, and OrderBy lists the sort columns within each key, in the syntax
	// of rewrite.ParseSortColumn. Both are separated by commas. If a required list is empty, the generated
	// code uses a placeholder name.
	Values, OrderBy string
	// RequiresColumns makes an empty required list an error.
	RequiresColumns bool
	// PlanSession, if set, is the session of Input.Frame. Its plan is read to detect a stable input.
	PlanSession *ReplaySession
	// SparkSettings maps Spark configuration properties to values. MaxAge is the maximum age of
	// a stored profile, or 0 for no limit.
	SparkSettings map[string]string
	MaxAge        time.Duration
}

// AdviseGrouping chooses a plan for the group-by or window in request, based on the skew of
// its key, and generates Spark SQL and PySpark code for that plan.
func (w *Workflow) AdviseGrouping(ctx context.Context, caller *access.Caller, request GroupingRequest) (*Advice, error) {
	const role = "input"
	isWindow := len(request.Window) > 0
	keyColumns := slices.Concat(request.GroupBy, request.Window, request.WriteBy)
	if len(keyColumns) == 0 || len(keyColumns) != max(len(request.GroupBy), len(request.Window), len(request.WriteBy)) {
		return nil, errcode.Invalid.Errorf("name the key with one of %s, %s and %s", option.GroupBy, option.Window, option.WriteBy)
	}
	if len(request.WriteBy) > 0 {
		if request.Aggregate+request.Values+request.OrderBy != "" {
			return nil, errcode.Invalid.Errorf("%s accepts no aggregate, %s or %s", option.WriteBy, option.Value, option.OrderBy)
		}
		request.Aggregate = string(plan.Write)
	}
	aggregate := plan.Aggregate(strings.ReplaceAll(strings.ToLower(cmp.Or(request.Aggregate, "sum")), "_", "-"))
	grouping := advisor.Grouping{Input: request.Input.newAdvisorInput(role), Window: isWindow, Aggregate: aggregate, Conf: request.SparkSettings}
	if err := grouping.Validate(); err != nil {
		return nil, err
	}

	in, err := w.ResolveInput(ctx, caller, request.Input, ResolveOptions{
		Role: role, KeyColumns: keyColumns, MaxAge: request.MaxAge,
	})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if err := checkInputOptions(in); err != nil {
		return nil, err
	}
	if request.PlanSession != nil && !in.request.Stable && grouping.ReadsInputTwice() {
		if err := in.request.detectStableFrame(ctx, request.PlanSession); err != nil {
			return nil, err
		}
	}
	if in.Profile == nil {
		if err := in.refreshProfile(ctx, nil, nil); err != nil {
			return nil, err
		}
	}
	if err := in.selectColumns(); err != nil {
		return nil, err
	}
	in.Columns = in.selectedColumns
	return in.adviseGrouping(grouping, request, in.listKeyColumns())
}

// adviseGrouping returns the advice for grouping on in, which must have a profile. The code reads
// the key from keyColumns, and the other columns that request names.
func (in *Input) adviseGrouping(grouping advisor.Grouping, request GroupingRequest, keyColumns []schema.Column) (*Advice, error) {
	query, err := in.newGroupingQuery(request, grouping.Aggregate)
	if err != nil {
		return nil, err
	}
	grouping.Input = in.Input
	decision, err := advisor.AdviseGrouping(grouping)
	if err != nil {
		return nil, err
	}
	for i, column := range keyColumns {
		decision.Plan.On[i].Columns[plan.Left] = column
	}
	sql, err := rewrite.GenerateGroupingSQL(query, decision.Plan)
	if err != nil {
		return nil, err
	}
	code := GeneratedCode{SparkSQL: sql.Rewritten, PySpark: rewrite.GenerateGroupingPySpark(sql.Rewritten, decision.Settings), Grouping: sql}
	return &Advice{Advice: decision, Inputs: []*Input{in}, Notes: in.Notes, Code: code}, nil
}

// newGroupingQuery returns the rewrite.Grouping for request, with the value and order
// columns that aggregate requires resolved against the input's schema.
func (in *Input) newGroupingQuery(request GroupingRequest, aggregate plan.Aggregate) (query rewrite.Grouping, err error) {
	query = rewrite.Grouping{Window: len(request.Window) > 0, Aggregate: aggregate, Table: in.toRewriteTable()}
	hasValues := aggregate.AcceptsValue() && (aggregate != "count" || request.Values != "")
	switch {
	case !request.RequiresColumns:
	case hasValues && request.Values == "":
		return query, errcode.Invalid.Errorf("%s requires %s", aggregate, option.Value)
	case aggregate.RequiresOrder() != (request.OrderBy != ""):
		return query, errcode.Invalid.Errorf("pass %s for running-sum, row-number, rank, lag, lead and latest, and for no other function", option.OrderBy)
	}
	if hasValues {
		for _, name := range in.splitColumnList(request.Values, option.Value, "value") {
			column, err := in.findListedColumn(strings.TrimSpace(name), request.Values)
			if err != nil {
				return query, err
			}
			query.Values = append(query.Values, column)
		}
	}
	if !aggregate.RequiresOrder() {
		return query, nil
	}
	for _, item := range in.splitColumnList(request.OrderBy, option.OrderBy, "event_time") {
		sortColumn := rewrite.ParseSortColumn(item)
		if in.hasColumn(item) {
			sortColumn = rewrite.SortColumn{Column: schema.Column{Name: item}}
		}
		if sortColumn.Column, err = in.findListedColumn(sortColumn.Name, request.OrderBy); err != nil {
			return query, err
		}
		if sortColumn.Unhashable {
			return query, errcode.Invalid.Errorf("%s: column %q contains a map or a variant, which Spark cannot sort", in.Name, sortColumn.Name)
		}
		query.OrderBy = append(query.OrderBy, sortColumn)
	}
	return query, nil
}

// splitColumnList splits list at its commas, unless it is a column's name. If list is empty, it returns
// placeholder and adds a note that suggests listOption, because the verdict does not depend on the columns.
func (in *Input) splitColumnList(list string, listOption option.Name, placeholder string) []string {
	switch {
	case list == "":
		in.addNotef("The code calls one column %s; name yours with %s", placeholder, listOption)
		return []string{placeholder}
	case in.hasColumn(list):
		return []string{list}
	}
	return strings.Split(list, ",")
}

// findListedColumn returns the column called name, which may be in backquotes. If list is empty, name is a
// placeholder and need not exist.
func (in *Input) findListedColumn(name, list string) (schema.Column, error) {
	if list == "" {
		return schema.Column{Name: name}, nil
	}
	if !in.hasColumn(name) {
		name = strings.Trim(name, "`")
	}
	return in.findColumn(name)
}

func (in *Input) hasColumn(name string) bool {
	return schema.IndexName(schema.ListColumnNames(in.listColumns()), name) >= 0
}
