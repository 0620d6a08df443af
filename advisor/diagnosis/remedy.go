package diagnosis

import (
	"math"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/spark"
)

// RecommendSettings returns the Spark settings that remove the spill of a shuffled stage, or nil for
// any other finding. They make each partition a quarter as large, or at most the advisory size.
func (f *Finding) RecommendSettings() map[string]string {
	const reduction = 4 // empirical: a spilled partition is a few times the memory of its task
	if f.Cause != Spill || f.Operator == Scan || f.Tasks == nil {
		return nil
	}
	settings, _ := spark.ParseSettings(f.Settings)
	partitionCount, settingName := settings.GetPartitionCount()
	count := max(reduction*float64(f.Tasks.Count), math.Ceil(float64(f.Tasks.ReadBytes)/max(settings.AdvisorySize, 1)))
	recommended := map[string]string{settingName: strconv.Itoa(int(min(max(count, float64(partitionCount)), spark.MaxPartitions)))}
	// AQE would merge the smaller partitions again, up to its advisory size.
	if meanBytes := float64(f.Tasks.ReadBytes) / count; settings.Adaptive && settings.Coalesce && meanBytes < settings.AdvisorySize/2 {
		recommended[spark.SettingAdvisorySize] = strconv.Itoa(int(max(meanBytes/1024, 1))) + "k"
	}
	return recommended
}

// GenerateRemedyCode returns the PySpark that replaces a skewed repartition by columns, or "" for any
// other finding.
func (f *Finding) GenerateRemedyCode() string {
	if f.Cause != KeySkew || f.Operator != Write && f.Operator != OtherOperator || f.GetInput() == nil || f.GetInput().Key == nil {
		return ""
	}
	var names []string
	for _, node := range f.GetInput().Key {
		if node.Kind != expr.Column || len(node.Path) > 1 {
			return "" // the hint accepts only columns
		}
		names = append(names, strconv.Quote(node.String()))
	}
	columns := strings.Join(names, ", ")
	return `rows = rows.hint("rebalance", ` + columns + `)  # in place of rows.repartition(` + columns + `)`
}
