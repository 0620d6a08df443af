package spark

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/unskew/unskew/internal/errcode"
)

// MaxPartitions is the largest partition count that unskew models.
const MaxPartitions = 100_000

// MaxBroadcastBytes and MaxBroadcastRows are Spark's fixed limits on a broadcast table.
const (
	MaxBroadcastBytes = 8 << 30
	MaxBroadcastRows  = 357_913_941 // the 2^29 slots of a BytesToBytesMap, divided by 1.5
)

// Names of the Spark settings that Settings.Apply reads.
const (
	SettingShufflePartitions          = "spark.sql.shuffle.partitions"
	SettingAdaptive                   = "spark.sql.adaptive.enabled"
	SettingSkewJoin                   = "spark.sql.adaptive.skewJoin.enabled"
	SettingSkewFactor                 = "spark.sql.adaptive.skewJoin.skewedPartitionFactor"
	SettingSkewThreshold              = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes"
	SettingAdvisorySize               = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
	SettingForceSkewJoin              = "spark.sql.adaptive.forceOptimizeSkewedJoin"
	SettingCoalesce                   = "spark.sql.adaptive.coalescePartitions.enabled"
	SettingInitialPartitions          = "spark.sql.adaptive.coalescePartitions.initialPartitionNum"
	SettingBroadcastThreshold         = "spark.sql.autoBroadcastJoinThreshold"
	SettingMaxSplitBytes              = "spark.sql.files.maxPartitionBytes"
	SettingOpenCost                   = "spark.sql.files.openCostInBytes"
	SettingMinSplits                  = "spark.sql.files.minPartitionNum"
	SettingMaxSplits                  = "spark.sql.files.maxPartitionNum"
	SettingAdaptiveBroadcastThreshold = "spark.sql.adaptive.autoBroadcastJoinThreshold"

	SettingCores                   = "spark.default.parallelism"
	SettingMaxUncompressedStatuses = "spark.shuffle.minNumPartitionsToHighlyCompress"
	SettingAccurateBlockThreshold  = "spark.shuffle.accurateBlockThreshold"
	SettingAccurateBlockFactor     = "spark.shuffle.accurateBlockSkewedFactor"
	SettingCompressShuffle         = "spark.shuffle.compress"
	SettingCodec                   = "spark.io.compression.codec"
)

// SessionSettings lists the names of the modeled settings that a Spark session can read or
// change with SET.
var SessionSettings = []string{
	SettingShufflePartitions, SettingAdaptive, SettingSkewJoin, SettingSkewFactor, SettingSkewThreshold, SettingAdvisorySize,
	SettingForceSkewJoin, SettingMaxSplitBytes, SettingBroadcastThreshold, SettingOpenCost, SettingMinSplits,
	SettingCoalesce, SettingInitialPartitions, SettingMaxSplits, SettingAdaptiveBroadcastThreshold,
}

// ApplicationSettings lists the modeled settings of the shuffle, which are fixed when the Spark
// application starts.
var ApplicationSettings = []string{
	SettingMaxUncompressedStatuses, SettingAccurateBlockThreshold, SettingAccurateBlockFactor, SettingCompressShuffle, SettingCodec,
}

// DefaultSlots is the assumed number of concurrent tasks if SettingCores is not set. The
// session's current core count is not used, because an autoscaling cluster starts with few
// cores.
const DefaultSlots = 64

// modeledCodec is the value of SettingCodec that RowSample models.
const modeledCodec = "lz4"

// Settings contains parsed Spark settings. Each field X is the value of the setting named by
// the constant SettingX. Sizes are in bytes.
type Settings struct {
	ShufflePartitions                           int
	InitialPartitions                           int // 0 if unset
	Adaptive, Coalesce, SkewJoin, ForceSkewJoin bool
	SkewFactor, SkewThreshold, AdvisorySize     float64
	BroadcastThreshold                          float64 // negative disables automatic broadcasts
	AdaptiveBroadcastThreshold                  float64 // 0 if unset
	MaxSplitBytes, OpenCost                     float64
	Cores, MinSplits, MaxSplits                 int // each is 0 if unset
	MaxUncompressedStatuses                     int
	AccurateBlockThreshold, AccurateBlockFactor float64
	CompressShuffle                             bool
	Codec                                       string

	// Unmodeled lists, sorted by name, the settings passed to Apply whose name or value the
	// model does not support.
	Unmodeled []UnmodeledSetting
}

// UnmodeledSetting is a setting whose name or value the model does not support.
type UnmodeledSetting struct {
	Name string
	// Value is the unsupported value if Name is a modeled setting, and otherwise "".
	Value string
	// SimilarName is a modeled setting of which Name may be a misspelling, or "".
	SimilarName string
}

// ParseSettings returns Spark's default Settings, overridden by values, which maps setting
// names to their text. It returns an error if a name or a value is invalid.
func ParseSettings(values map[string]string) (Settings, error) {
	settings := Settings{
		ShufflePartitions: 200, Adaptive: true, Coalesce: true, SkewJoin: true, SkewFactor: 5, SkewThreshold: 256 << 20, AdvisorySize: 64 << 20,
		BroadcastThreshold: 10 << 20, MaxSplitBytes: 128 << 20, OpenCost: 4 << 20,
		MaxUncompressedStatuses: 2000, AccurateBlockThreshold: 100 << 20, AccurateBlockFactor: -1, CompressShuffle: true, Codec: modeledCodec,
	}
	err := settings.Apply(values)
	return settings, err
}

// GetPartitionCount returns the number of partitions of a shuffle that Spark's planner adds,
// and the name of the setting that determines it.
func (s *Settings) GetPartitionCount() (count int, settingName string) {
	if s.InitialPartitions > 0 && s.Adaptive && s.Coalesce {
		return s.InitialPartitions, SettingInitialPartitions
	}
	return s.ShufflePartitions, SettingShufflePartitions
}

// GetSlotCount returns the assumed number of concurrent tasks: s.Cores, or DefaultSlots if
// s.Cores is 0.
func (s *Settings) GetSlotCount() int { return cmp.Or(s.Cores, DefaultSlots) }

// GetRuntimeBroadcastThreshold returns the size in memory, in bytes, up to which AQE
// broadcasts a side after shuffling it. It is negative if AQE or automatic broadcasts are
// disabled.
func (s *Settings) GetRuntimeBroadcastThreshold() float64 {
	if !s.Adaptive {
		return -1
	}
	return cmp.Or(s.AdaptiveBroadcastThreshold, s.BroadcastThreshold)
}

// Apply overrides s with values, which maps setting names to their text, and appends those
// that the model does not support to s.Unmodeled. After an error, s is partly modified.
func (s *Settings) Apply(values map[string]string) error {
	setters := map[string]func(string) error{
		SettingShufflePartitions:          newSetter(&s.ShufflePartitions, parseCount),
		SettingAdaptive:                   newSetter(&s.Adaptive, strconv.ParseBool),
		SettingCoalesce:                   newSetter(&s.Coalesce, strconv.ParseBool),
		SettingSkewJoin:                   newSetter(&s.SkewJoin, strconv.ParseBool),
		SettingSkewFactor:                 newSetter(&s.SkewFactor, parseNumber),
		SettingSkewThreshold:              newSetter(&s.SkewThreshold, parseBytes),
		SettingAdvisorySize:               newSetter(&s.AdvisorySize, parseBytes),
		SettingForceSkewJoin:              newSetter(&s.ForceSkewJoin, strconv.ParseBool),
		SettingInitialPartitions:          newSetter(&s.InitialPartitions, parseCount),
		SettingBroadcastThreshold:         newSetter(&s.BroadcastThreshold, parseBytes),
		SettingAdaptiveBroadcastThreshold: newSetter(&s.AdaptiveBroadcastThreshold, parseBytes),
		SettingMaxSplitBytes:              newSetter(&s.MaxSplitBytes, parseBytes),
		SettingOpenCost:                   newSetter(&s.OpenCost, parseBytes),
		SettingMinSplits:                  newSetter(&s.MinSplits, parseCount),
		SettingMaxSplits:                  newSetter(&s.MaxSplits, strconv.Atoi),
		SettingCores:                      newSetter(&s.Cores, parseCount),
		SettingMaxUncompressedStatuses:    newSetter(&s.MaxUncompressedStatuses, parseCount),
		SettingAccurateBlockThreshold:     newSetter(&s.AccurateBlockThreshold, parseBytes),
		SettingAccurateBlockFactor:        newSetter(&s.AccurateBlockFactor, parseNumber),
		SettingCompressShuffle:            newSetter(&s.CompressShuffle, strconv.ParseBool),
		SettingCodec:                      newSetter(&s.Codec, func(name string) (string, error) { return name, nil }),
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := strings.ToLower(strings.TrimSpace(values[name]))
		set, isModeled := setters[name]
		switch {
		case !strings.HasPrefix(name, "spark."):
			return errcode.Invalid.Errorf("%.80q is not a Spark setting; the name must start with \"spark.\"", name)
		case !isModeled:
			s.Unmodeled = append(s.Unmodeled, UnmodeledSetting{Name: name, SimilarName: findSimilarName(name, slices.Sorted(maps.Keys(setters)))})
			continue
		case value == "auto": // Databricks accepts this as a partition count
			s.Unmodeled = append(s.Unmodeled, UnmodeledSetting{Name: name, Value: value})
			continue
		case name == SettingCodec && value != modeledCodec:
			s.Unmodeled = append(s.Unmodeled, UnmodeledSetting{Name: name, Value: value})
		}
		if err := set(value); err != nil {
			return errcode.Invalid.Errorf("%s cannot be %.40q: %w", name, value, err)
		}
	}
	return nil
}

// findSimilarName returns the element of candidates that differs least from name, ignoring
// case. The difference is the length that remains after the common prefix and suffix are
// removed. It returns "" if every difference exceeds 4 bytes.
func findSimilarName(name string, candidates []string) (similar string) {
	minDifference := 4
	for _, candidate := range candidates {
		a, b := strings.ToLower(name), strings.ToLower(candidate)
		for a != "" && b != "" && a[0] == b[0] {
			a, b = a[1:], b[1:]
		}
		for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
			a, b = a[:len(a)-1], b[:len(b)-1]
		}
		if difference := max(len(a), len(b)); difference <= minDifference {
			similar = candidate
			minDifference = difference
		}
	}
	return similar
}

// newSetter returns a function that converts its argument with parse and stores the result
// in field.
func newSetter[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(value string) (err error) {
		*field, err = parse(value)
		if numErr, ok := errors.AsType[*strconv.NumError](err); ok {
			return numErr.Err // the caller's message already quotes the value
		}
		return err
	}
}

func parseCount(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > MaxPartitions {
		return 0, errors.New("it must be a number from 1 to " + humanize.Comma(MaxPartitions))
	}
	return n, nil
}

func parseNumber(value string) (float64, error) {
	n, err := strconv.ParseFloat(value, 64)
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, strconv.ErrRange
	}
	return n, err
}

var sizePattern = regexp.MustCompile(`^(-?\d+(?:\.\d+)?) ?(?:([kmgtp])i?)?b?$`)

func parseBytes(value string) (float64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(value))
	if match == nil {
		return 0, errors.New("expected a size such as 512k, 200MB or 2g")
	}
	n, err := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		n = math.Ldexp(n, 10*(strings.Index("kmgtp", match[2])+1))
	}
	return n, err
}

// ParseSize parses size as a byte count in Spark's units, in which 1MB is 1,048,576 bytes.
// It returns 0 if size is empty, and otherwise at least 1. name identifies the value in
// error messages.
func ParseSize(name, size string) (int64, error) {
	if size == "" {
		return 0, nil
	}
	n, err := parseBytes(size)
	if err == nil && n < 0 {
		err = errors.New("it is negative")
	}
	if err != nil {
		return 0, errcode.Invalid.Errorf("%s cannot be %.40q: %w", name, size, err)
	}
	if n >= math.MaxInt64 {
		return math.MaxInt64, nil
	}
	return max(int64(math.Round(n)), 1), nil
}
