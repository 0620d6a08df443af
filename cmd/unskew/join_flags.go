package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// joinFlags contains the values of the flags that the advise and join commands share.
type joinFlags struct {
	flags *pflag.FlagSet
	req   *pb.AdviseJoinRequest
	// shared contains the values of the flags that apply to both inputs. buildInput copies them
	// into each input.
	shared                 *pb.Input
	planPath, savePlanPath string
}

func addJoinFlags(flags *pflag.FlagSet) *joinFlags {
	req := &pb.AdviseJoinRequest{Left: new(pb.Input), Right: new(pb.Input), Conf: map[string]string{}}
	f := &joinFlags{flags: flags, req: req, shared: &pb.Input{Options: new(pb.ReadOptions)}}
	flags.SortFlags = false
	flags.Var(newColumnListValue("COL[=COL][,...]", &req.On), "on", "the key: columns or expressions of both sides, or LEFT_COL=RIGHT_COL")
	flags.StringVar(&req.Type, "type", "", "the join's `TYPE`: inner (default), left, right, full, semi or anti")
	flags.BoolVar(&req.NullSafe, "null-safe", false, "NULL matches NULL, as with <=>")
	flags.StringVar(&req.Strategy, "strategy", "", "force a `STRATEGY`: auto (default), plain, broadcast, split-nulls, split-hot-keys or salt")
	flags.Var(repeatableValue{funcValue{typeName: "NAME=VALUE", set: func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return fmt.Errorf("expected a setting such as spark.sql.shuffle.partitions=400")
		}
		if earlier, isSet := req.Conf[name]; isSet && earlier != value {
			return fmt.Errorf("%s is already set to %q", name, earlier)
		}
		req.Conf[name] = value
		return nil
	}}}, "conf", "one of Spark's settings; repeat the flag for more")
	flags.StringVar(&req.BroadcastLimit, "broadcast-limit", "", "the most to broadcast, as a `SIZE` in memory (default 200MB)")
	flags.StringVar(&req.Then, "then", "", "the `OPERATOR` that follows on the same key: group-by, window or join")
	flags.Var(newSideValue(req, func(in *pb.Input) { in.Bucketed = true }), "bucketed", "a side that is already partitioned by the key")
	flags.Var(newSideValue(req, func(in *pb.Input) { in.Unstable = true }), "unstable", "a side whose rows may differ between two reads")
	flags.Var(newSideValue(req, func(in *pb.Input) { in.Stable = true }), "stable", "a side that returns the same rows on every read, so code may read it twice")
	flags.BoolVar(&req.Serverless, "serverless", false, "offer only hints and rewrites, never a setting")
	flags.Float64Var(&f.shared.Scale, "scale", 0, "advise as if the tables had `N` times their rows")
	addKeyTypeFlag(flags, &req.KeyType)
	flags.StringVar(&f.planPath, "plan", "", "follow the plan saved in `FILE`")
	flags.StringVar(&f.savePlanPath, "save-plan", "", "save the plan as JSON in `FILE`")
	addLastFlag(flags, &f.shared.Last)
	addMaxAgeFlag(flags, &req.MaxAge)
	addReadFlags(flags, "", f.shared.Options)
	addEngineFlag(flags, &req.Engine)
	addSideFlags(flags, "left", req.Left)
	addSideFlags(flags, "right", req.Right)
	return f
}

func addSideFlags(flags *pflag.FlagSet, side string, in *pb.Input) {
	in.Options = new(pb.ReadOptions)
	flags.StringVar(&in.Relation, side+"-relation", "", "the `SQL` that the code reads as this side, such as a CTE's name or a dbt ref()")
	flags.Var(newColumnListValue("COL[,COL]", &in.SelectedColumns), side+"-columns", "the only columns that the query reads, besides the key's")
	flags.Var(newColumnListValue("COL[,COL]", &in.SaltBy), side+"-salt-by", "the columns that choose a row's salt (default: a few that vary within a key)")
	flags.Uint64Var(&in.Revision, side+"-revision", 0, "use revision `N` of this side's profile")
	flags.Float64Var(&in.Scale, side+"-scale", 0, "--scale `N`, for this side alone")
	flags.Uint32Var(&in.Last, side+"-last", 0, "--last `N`, for this side alone")
	addReadFlags(flags, side, in.Options)
}

// newSideValue returns a flag value that accepts left, right or both, and calls updateInput on those
// inputs of req.
func newSideValue(req *pb.AdviseJoinRequest, updateInput func(*pb.Input)) pflag.Value {
	var sides []*pb.Input
	sideChoice := newChoiceValue(&sides, map[string][]*pb.Input{"left": {req.Left}, "right": {req.Right}, "both": {req.Left, req.Right}})
	return repeatableValue{funcValue{typeName: "left|right|both", set: func(text string) error {
		err := sideChoice.Set(text)
		for _, in := range sides {
			updateInput(in)
		}
		return err
	}}}
}

// buildInput returns the pb.Input for the table argument arg. side is "left" or "right", and
// sideInput contains that side's flag values, which override f.shared.
func (a *app) buildInput(f *joinFlags, side string, sideInput *pb.Input, arg string) *pb.Input {
	in := proto.CloneOf(f.shared)
	proto.Merge(in, sideInput)
	if shared, own := f.shared.Options.Filter, sideInput.Options.Filter; shared != "" && own != "" {
		in.Options.Filter = "(" + shared + ") AND (" + own + ")"
	}
	// proto.Merge ignores false values, so copy NoHeader and Recursive if this side's flag is
	// set.
	if f.flags.Changed(side + "-header") {
		in.Options.NoHeader = sideInput.Options.NoHeader
	}
	if f.flags.Changed(side + "-recursive") {
		in.Options.Recursive = sideInput.Options.Recursive
	}
	// A remote server has a different working directory, so paths are made absolute. If arg has
	// no dot or slash, it is unchanged, because it may be a table name.
	in.Table = arg
	if a.serverAddress != "" && strings.ContainsAny(arg, "./") {
		in.Table = a.resolveSource(arg, f.req.Engine)
	}
	return in
}

func (a *app) buildJoinRequest(f *joinFlags, args []string) (*pb.AdviseJoinRequest, error) {
	req := f.req
	req.Left = a.buildInput(f, "left", req.Left, args[0])
	req.Right = a.buildInput(f, "right", req.Right, args[1])
	if f.savePlanPath != "" {
		if _, err := loadPlan(f.savePlanPath); err != nil && !os.IsNotExist(err) {
			return nil, localError{error: fmt.Errorf("--save-plan replaces only a plan: %w", err), reason: pb.ErrorReason_ERROR_REASON_EXISTS}
		}
	}
	if f.planPath == "" {
		return req, nil
	}
	var err error
	req.Plan, err = loadPlan(f.planPath)
	return req, err
}
