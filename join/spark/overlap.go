package spark

import (
	"context"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/join"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark/catalog"
	"github.com/unskew/unskew/stats"
)

// checkOverlap returns an error if e.output overlaps an element of e.inputs. It compares
// both qualified names and storage locations, so that it detects aliases of one table or
// directory.
func (e *baseEngine) checkOverlap(ctx context.Context) error {
	outputName, outputLocations, err := e.resolveOutput(ctx)
	if err != nil {
		return err
	}
	for _, input := range e.inputs {
		names, infos, err := e.resolveInput(ctx, input)
		if err != nil {
			return err
		}
		if slices.Contains(names, outputName) {
			return errcode.Invalid.Errorf("the output %s is one of the inputs, or is read by %s; a join never replaces an input", outputName, input.Location)
		}
		for _, info := range infos {
			for _, outputLocation := range outputLocations {
				if err := join.CheckOverlap(outputLocation, info); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// resolveOutput returns the qualified name and storage locations of e.output. name is empty
// for a directory, and locations is nil for a table that does not exist.
func (e *baseEngine) resolveOutput(ctx context.Context) (name string, locations []string, err error) {
	if e.output.CatalogName == nil {
		return "", []string{e.output.Directory}, nil
	}
	name, err = catalog.QualifyName(ctx, e, e.output.CatalogName)
	if err != nil {
		return "", nil, err
	}
	description, err := catalog.DescribeTable(ctx, e, e.output.CatalogName)
	if errcode.ClassifyError(err) == errcode.NotFound {
		return name, nil, nil
	}
	return name, description.Locations, err
}

// resolveInput returns the qualified names of the catalog tables that input depends on, and
// a source.Info for each of its storage locations.
func (e *baseEngine) resolveInput(ctx context.Context, input Input) (names []string, infos []*source.Info, err error) {
	if input.Listed != nil {
		return nil, []*source.Info{input.Listed.Info()}, nil
	}
	locations := []string{input.Location}
	if input.CatalogName != nil {
		names, locations, err = catalog.ListDependencies(ctx, e, input.CatalogName)
	}
	for _, location := range locations {
		infos = append(infos, &source.Info{Origin: stats.Origin{Source: location}})
	}
	return names, infos, err
}
