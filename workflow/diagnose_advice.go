package workflow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/physical"
)

// This file advises on an operator of an event log's plan. The profiles are of the key's sources, and
// the generated code reads the operator's own inputs, with their own column names.

func isPanic(err error) bool {
	_, isPanic := errors.AsType[*errcode.PanicError](err)
	return isPanic
}

// formatRelations returns the value of Finding.Relations for operation.
func formatRelations(operation *diagnosis.Operation) (relations []string) {
	for side, input := range operation.Inputs {
		placeholder := "input"
		if operation.Operator == diagnosis.Join {
			placeholder = plan.Side(side).String() + "_input"
		}
		relations = append(relations, cmp.Or(formatProjection(&input), placeholder))
	}
	return relations
}

// formatSourceRelation returns the Spark SQL relation that reads source, or "" if that requires reader
// options that a plan does not show.
func formatSourceRelation(source physical.Source) string {
	switch {
	case source.Table != "":
		return rewrite.QuoteTableName(source.Table)
	case source.Path != "" && slices.Contains([]string{"parquet", "delta", "orc"}, source.Format):
		return source.Format + "." + sqlgen.Spark.QuoteIdentifier(source.Path)
	}
	return ""
}

// formatProjection returns the subquery that computes input from its source, or "" if there is none.
func formatProjection(input *diagnosis.Input) string {
	projection := input.Projection
	if projection == nil || formatSourceRelation(projection.Source) == "" {
		return ""
	}
	items := make([]string, len(input.Columns))
	for i, name := range input.Columns {
		items[i] = projection.Expressions[i].FormatSQL(expr.QuoteColumn)
		if quoted := sqlgen.Spark.QuoteIdentifier(name); items[i] != quoted {
			items[i] += " AS " + quoted
		}
	}
	query := "SELECT " + strings.Join(items, ", ") + " FROM " + formatSourceRelation(projection.Source)
	if len(projection.Filters) > 0 {
		query += " WHERE " + expr.NewConjunction(projection.Filters).FormatSQL(expr.QuoteColumn)
	}
	return "(" + query + ")"
}

// adviseOperation returns the advice for the operator of finding, or nil if package rewrite has no
// code for it. inputs contains the profile of each input, and is modified.
func (t *diagnoseTask) adviseOperation(ctx context.Context, finding *Finding, inputs []*Input) (*Advice, error) {
	aggregate := selectAggregate(finding.Operation)
	if finding.JoinType == "" && aggregate == "" {
		return nil, nil
	}
	keyColumns := make([][]schema.Column, len(inputs))
	for side, in := range inputs {
		var err error
		keyColumns[side], err = in.describeLoggedInput(finding, plan.Side(side))
		if err != nil {
			return nil, err
		}
	}
	settings := maps.Clone(finding.Settings)
	if finding.PartitionCount > 0 && finding.PartitionCount <= spark.MaxPartitions {
		delete(settings, spark.SettingInitialPartitions)
		settings[spark.SettingShufflePartitions] = strconv.Itoa(finding.PartitionCount)
	}
	if finding.Tasks != nil && finding.Tasks.SlotCount > spark.DefaultSlots {
		settings[spark.SettingCores] = strconv.Itoa(min(finding.Tasks.SlotCount, spark.MaxPartitions))
	}
	if aggregate == "" {
		return t.adviseLoggedJoin(ctx, finding, inputs, keyColumns, settings)
	}
	grouping := advisor.Grouping{Window: finding.Operator == diagnosis.Window, Aggregate: aggregate, Conf: settings, IsKnownSlow: true}
	request := GroupingRequest{Values: finding.Computation.Value, OrderBy: finding.Computation.OrderBy}
	if grouping.Window {
		request.Window = inputs[0].keyColumns
	}
	return inputs[0].adviseGrouping(grouping, request, keyColumns[0])
}

// selectAggregate returns the plan.Aggregate that computes the aggregate or window operation, or "".
func selectAggregate(operation *diagnosis.Operation) plan.Aggregate {
	switch c := operation.Computation; {
	case operation.Operator == diagnosis.Aggregate:
		return map[string]plan.Aggregate{"collect_list": plan.CollectList, "collect_set": plan.CollectSet}[c.Function]
	case operation.Operator != diagnosis.Window:
	case c.OrderBy != "":
		return map[string]plan.Aggregate{"lag": plan.Lag, "sum": plan.RunningSum}[c.Function]
	case !c.IsOrdered && slices.Contains([]string{"sum", "count", "min", "max", "avg"}, c.Function):
		return plan.Aggregate(c.Function)
	}
	return ""
}

func (t *diagnoseTask) adviseLoggedJoin(ctx context.Context, finding *Finding, inputs []*Input, keyColumns [][]schema.Column, settings map[string]string) (*Advice, error) {
	task := &joinTask{
		Workflow: t.Workflow,
		request:  JoinRequest{HasExtraCondition: finding.HasExtraCondition, OnlyIfSkewed: true},
		inputs:   [2]*Input(inputs),
		advisorRequest: advisor.Request{
			Join: plan.Join{Type: finding.JoinType, NullSafe: finding.IsNullSafe}, Conf: settings, Then: finding.NextOperator,
			HasExtraCondition: finding.HasExtraCondition, Physical: new(physical.Join), IsKnownSlow: true, ObservedAQE: finding.AQE,
			AllowExplosion: finding.Cause == diagnosis.KeySkew || finding.Cause == diagnosis.Explosion && finding.hasHotKey(),
		},
	}
	for side, in := range inputs {
		task.advisorRequest.Physical.Inputs[side] = physical.Input{IsScan: in.request.Stable, EstimatedBytes: math.Inf(1)}
	}
	task.distinguishInputNames()
	decision, err := task.computeAdvice(ctx)
	if err != nil {
		return nil, err
	}
	for i := range decision.Plan.On {
		decision.Plan.On[i].Columns = [2]schema.Column{keyColumns[plan.Left][i], keyColumns[plan.Right][i]}
	}
	return task.newAdvice(decision), nil
}

// describeLoggedInput changes in, the profile of a source, to describe the input of finding at side: its
// relation, its columns and its measured sizes. It returns the key over those columns.
func (in *Input) describeLoggedInput(finding *Finding, side plan.Side) (keyColumns []schema.Column, err error) {
	logged, profile := &finding.Inputs[side], in.Profile
	if logged.Columns == nil || !physical.IsSupported(logged.Key...) {
		return nil, errcode.NotFound.Errorf("the plan does not show the columns of %s", logged.Name)
	}
	for i, name := range ListKeyNames(logged.Key) {
		keyColumns = append(keyColumns, schema.Column{Name: name, Path: logged.Key[i].Path, Type: profile.Key[i].Type, IsExpression: logged.Key[i].Kind != expr.Column})
	}
	var columns []schema.Column
	for _, name := range logged.Columns {
		column := schema.Column{Name: name}
		for _, known := range [][]schema.Column{profile.Columns, keyColumns} {
			if index := schema.IndexName(schema.ListColumnNames(known), name); index >= 0 {
				column.Type, column.Unhashable = known[index].Type, known[index].Unhashable
			}
		}
		columns = append(columns, column)
	}
	in.Name = logged.Name
	in.localTable = nil
	in.filter = nil
	in.request = InputRequest{Relation: finding.Relations[side], Columns: columns, Stable: logged.Projection != nil}
	in.Columns = columns
	in.Bucketed = logged.IsPartitioned
	in.IsAggregated = logged.IsAggregated
	if !strings.HasPrefix(in.request.Relation, "(") {
		in.addNotef("The plan does not show how to compute the rows from %s, so the code reads them from a view that you create, %s", logged.Name, in.request.Relation)
		in.selectedColumns = columns
	}
	if finding.Operator == diagnosis.Window && !in.request.Stable {
		in.addNotef("The code reads that view twice, so it must return the same rows each time")
	}
	in.Unstable = !in.request.Stable && finding.Operator == diagnosis.Join
	in.request.Unstable = in.Unstable
	in.applyMeasuredSizes(logged, finding.ShufflesNulls(side))
	return keyColumns, nil
}

// applyMeasuredSizes replaces the row size and the row count of in with those that the log has for the
// shuffle of logged. shufflesNulls is false if that shuffle omits the rows with a NULL key.
func (in *Input) applyMeasuredSizes(logged *diagnosis.Input, shufflesNulls bool) {
	profile, rows := in.Profile, float64(logged.Rows)
	profiledRows := profile.Summary.RowCount()
	if !shufflesNulls {
		profiledRows -= profile.Summary.NullKeys().RowCount()
	}
	if rows <= 0 || logged.MemoryBytes <= 0 || profiledRows == 0 {
		return
	}
	profile.Columns = in.Columns
	profile.RowSize.Memory = float64(logged.MemoryBytes) / rows
	profile.RowSize.Shuffled = float64(logged.ShuffleBytes) / rows
	profile.RowSize.ShuffledHot = profile.RowSize.Shuffled
	if logged.TaskRows > 0 {
		profile.RowSize.ShuffledHot = float64(logged.TaskBytes) / float64(logged.TaskRows)
	}
	const tolerance = 0.1
	if scale := rows / float64(profiledRows); math.Abs(scale-1) > tolerance {
		in.Scale = scale
		in.addNotef("The job shuffled %d rows of %s, and its profile has %d, so the advice scales the profile", logged.Rows, logged.Name, profiledRows)
	}
}
