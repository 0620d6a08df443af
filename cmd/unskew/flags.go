package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// addKeyFlag adds a --key flag to flags that stores the columns of one key in key, and rejects
// a second occurrence.
func addKeyFlag(flags *pflag.FlagSet, key *[]string) {
	flags.Var(repeatableValue{funcValue{typeName: "COL[,COL]", set: func(text string) (err error) {
		if *key != nil {
			return fmt.Errorf("only one key can be read at a time; write a composite key as a,b")
		}
		*key, err = splitColumns(text)
		return err
	}}}, "key", "the key's columns; needed if the table has several keys")
}

func addMinShareFlag(flags *pflag.FlagSet, share *float64, defaultText string) {
	flags.Var(funcValue{typeName: "F", set: func(text string) (err error) {
		number, isPercent := strings.CutSuffix(text, "%")
		if isPercent {
			number += "e-2"
		}
		*share, err = strconv.ParseFloat(number, 64)
		// Reject a share of 0, because the API interprets MinShare == 0 as its default.
		if err != nil || *share == 0 {
			return fmt.Errorf("expected a fraction of the rows from 0.0001 to 1, such as 0.01 or 1%%")
		}
		return nil
	}}, "min-share", "the share of the rows that makes a key hot (default "+defaultText+")")
}

func addLastFlag(flags *pflag.FlagSet, last *uint32) {
	flags.Uint32Var(last, "last", 0, "count only the `N` parts whose names sort last")
}

func addMaxAgeFlag(flags *pflag.FlagSet, age **durationpb.Duration) {
	flags.Var(funcValue{typeName: "DURATION", set: func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil || d <= 0 {
			return fmt.Errorf("expected a duration such as 90m or 36h")
		}
		*age = durationpb.New(d)
		return nil
	}}, "max-age", "fail if the profile is older than this")
}

func addKeyTypeFlag(flags *pflag.FlagSet, keyType *pb.KeyType) {
	flags.Var(newChoiceValue(keyType, map[string]pb.KeyType{"int": pb.KeyType_KEY_TYPE_INT, "string": pb.KeyType_KEY_TYPE_STRING}),
		"key-type", "compare keys as this type")
}

func addEngineFlag(flags *pflag.FlagSet, engine *pb.Engine) {
	flags.Var(newChoiceValue(engine, map[string]pb.Engine{"duckdb": pb.Engine_ENGINE_DUCKDB, "spark": pb.Engine_ENGINE_SPARK}),
		"engine", "read the rows in unskew's own process (the default), or on the server's Spark cluster")
}

// addReadFlags adds to flags one flag for each supported field of options. If side is "left"
// or "right", each flag name has that prefix, as in --left-format.
func addReadFlags(flags *pflag.FlagSet, side string, options *pb.ReadOptions) {
	readFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	readFlags.SortFlags = false
	readFlags.StringVar(&options.Format, "format", "", "parquet, csv, jsonl or arrow, if the file extensions do not identify the `FORMAT`")
	readFlags.StringArrayVar(&options.Where, "where", nil, "read only the partitions that meet a `CONDITION` such as 'day>=2026-03-01'")
	readFlags.StringVar(&options.Filter, "filter", "", "read only the rows that meet a Spark `SQL` condition such as \"status = 'paid'\"")
	readFlags.BoolVar(&options.Recursive, "recursive", false, "also read subdirectories that are not partitions")
	readFlags.VarPF(funcValue{typeName: "bool", set: func(text string) error {
		header, err := strconv.ParseBool(text)
		options.NoHeader = !header
		return err
	}}, "header", "", "--header=false makes a CSV file's first line a row, with columns c1, c2, ...").NoOptDefVal = "true"
	readFlags.StringArrayVar(&options.Null, "null", nil, "`TEXT` that means NULL in CSV, besides an empty field; with its quotes, if the file has them")
	readFlags.StringVar(&options.Delimiter, "delimiter", "", "the `CHAR` between CSV fields, or an escape such as \\001 (default: detected)")
	readFlags.StringVar(&options.Quote, "quote", "", "the `CHAR` around CSV fields: a double quote (the default), or none")
	readFlags.StringVar(&options.Encoding, "encoding", "", "the `NAME` of a text file's encoding, such as latin1 (default UTF-8)")
	readFlags.StringVar(&options.TimeZone, "source-time-zone", "", "the `ZONE` of timestamps whose table records none, and of expressions (default UTC)")
	readFlags.VisitAll(func(flag *pflag.Flag) {
		if side != "" {
			placeholder, _ := pflag.UnquoteUsage(flag)
			if flag.NoOptDefVal == "" {
				placeholder = " `" + placeholder + "`"
			} else {
				placeholder = ""
			}
			flag.Usage = "--" + flag.Name + placeholder + ", for this side alone"
			flag.Name = side + "-" + flag.Name
		}
		flags.AddFlag(flag)
	})
}

// addProfileFlags adds the flags that the profile and schedule commands share to flags, and
// returns the request that they populate.
func addProfileFlags(flags *pflag.FlagSet) *pb.ProfileSourceRequest {
	req := &pb.ProfileSourceRequest{Source: &pb.Source{Options: new(pb.ReadOptions)}}
	flags.Var(repeatableValue{funcValue{typeName: "COL[,COL]", set: func(text string) error {
		columns, err := splitColumns(text)
		req.Keys = append(req.Keys, &pb.Key{Columns: columns})
		return err
	}}}, "key", "a key's columns or expressions; repeat the flag for several keys in one scan")
	flags.StringVar(&req.Table, "name", "", "the `TABLE` name in the registry (default: the file or directory name)")
	addMinShareFlag(flags, &req.MinShare, "0.005")
	flags.StringVar(&req.Part, "part", "", "write or replace only the part with this `NAME`")
	flags.StringVar(&req.PartBy, "part-by", "", "keep one part for each value of this partition `COL`")
	addKeyTypeFlag(flags, &req.KeyType)
	addReadFlags(flags, "", req.Source.Options)
	flags.StringVar(&req.Source.Options.Weight, "weight", "", "the `COL` of an Arrow table that contains the number of rows that each row represents")
	addEngineFlag(flags, &req.Engine)
	return req
}

// addQueryFlags adds --key, --min-share, --revision, --last and --max-age to flags, and
// returns the request that they populate.
func addQueryFlags(flags *pflag.FlagSet) *pb.GetHotKeysRequest {
	req := new(pb.GetHotKeysRequest)
	addKeyFlag(flags, &req.Key)
	addMinShareFlag(flags, &req.MinShare, "that of the profile")
	flags.Uint64Var(&req.Revision, "revision", 0, "read revision `N`, not the newest")
	addLastFlag(flags, &req.Last)
	addMaxAgeFlag(flags, &req.MaxAge)
	return req
}

// addCodeFlag adds --code to flags, and returns the section of the advice that it selects.
func addCodeFlag(flags *pflag.FlagSet, usage string) *render.AdviceSection {
	section := new(render.SectionAll)
	flags.Var(newChoiceValue(section, map[string]render.AdviceSection{"sql": render.SectionSQL, "pyspark": render.SectionPySpark}), "code", usage)
	return section
}

func addTopFlag(cmd *cobra.Command) *uint {
	return cmd.Flags().Uint("top", render.DefaultHotKeyLimit, "show at most `N` hot keys, or all for 0; --json always has all")
}

// requireArgs returns a validator that requires exactly one positional argument for each of
// names.
func requireArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q (quote a glob to prevent shell expansion)", args[len(names)])
		}
		return nil
	}
}
