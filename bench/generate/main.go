// Command generate writes the benchmarks' Parquet, CSV and JSON Lines tables to the -out
// directory. The rows are deterministic for a given -rows. An existing file is not overwritten.
//
//	go run ./bench/generate -rows 20000000 -out bench/data [-only PATTERN] [-variants]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/sqlgen"
)

func main() {
	rows := flag.Int64("rows", 20_000_000, "rows in each table")
	out := flag.String("out", "bench/data", "the output directory")
	pattern := flag.String("only", "*", "write only the files that match")
	variants := flag.Bool("variants", false, "also write the variant tables, and those of the join benchmark")
	flag.Parse()

	files := listBaseFiles()
	if *variants {
		files = slices.Concat(files, listVariantFiles(), listJoinFiles())
	}
	if err := writeFiles(context.Background(), *out, *rows, *pattern, files); err != nil {
		log.Fatal(err)
	}
}

func writeFiles(ctx context.Context, directory string, rows int64, pattern string, files []tableFile) error {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(directory, 0o750); err != nil {
		return err
	}
	db, err := duckdb.Open(ctx, duckdb.Config{AllowedDirectories: []string{directory}})
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, macros); err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(directory, f.name)
		if matches, _ := filepath.Match(pattern, f.name); !matches {
			continue
		}
		if _, err := os.Stat(path); err == nil {
			continue
		}
		log.Print("writing ", f.name)
		query := strings.ReplaceAll(f.query, "$rows", fmt.Sprint(rows))
		if _, err := db.ExecContext(ctx, fmt.Sprintf("COPY (%s) TO %s (%s)", query, sqlgen.DuckDB.QuoteString(path+".part"), f.options)); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		if err := os.Rename(path+".part", path); err != nil {
			return err
		}
	}
	return nil
}
