package cluster

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	sparkjoin "github.com/unskew/unskew/join/spark"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/workflow/access"
)

// tableScheme is the prefix that marks a location as a catalog table.
const tableScheme = "table:"

// tableNamePattern matches a dot-separated catalog table name. It excludes slashes, because
// Spark would interpret parquet.`/any/path` as a file path.
var tableNamePattern = regexp.MustCompile(`^[\pL\pN_-]+(\.[\pL\pN_-]+)*$`)

// IsLocalPath reports whether text is neither a catalog table nor a URL.
func IsLocalPath(text string) bool {
	return !strings.HasPrefix(text, tableScheme) && !strings.Contains(text, "://")
}

// location is a catalog table or a path that a caller is authorized to use.
type location struct {
	// catalogName contains the components of a qualified table name. It is nil for a path.
	catalogName []string
	// path is a URL or, if isLocal is set, an absolute path that the server can also access.
	path    string
	isLocal bool
}

func (l location) String() string {
	if l.catalogName != nil {
		return tableScheme + strings.Join(l.catalogName, ".")
	}
	return l.path
}

// DeriveTableName returns the default registry table name for the location in text, or an
// error if caller is not authorized to read that location.
func (c *Cluster) DeriveTableName(caller *access.Caller, text string) (string, error) {
	resolved, err := c.resolveLocation(caller, text)
	switch {
	case err != nil:
		return "", err
	case resolved.catalogName != nil:
		return strings.Join(resolved.catalogName, "."), nil
	case resolved.isLocal:
		return resolve.DeriveTableName(resolved.path), nil
	}
	name, _, _ := strings.Cut(path.Base(resolved.path), ".")
	return name, nil
}

// ResolveOutput parses text as the output location of a Spark join. It returns an error if
// the location is unsupported or caller is not authorized to write it.
func (c *Cluster) ResolveOutput(caller *access.Caller, text string) (sparkjoin.Output, error) {
	resolved, err := c.resolveLocation(caller, text)
	switch {
	case err != nil, resolved.catalogName != nil:
	case !resolved.isLocal:
		err = errcode.Invalid.Errorf("%s: Spark SQL cannot rename files, so they would appear before they were verified; "+
			"write to a catalog table, as %s", text, option.Out.With("table:SCHEMA.NAME"))
	case strings.ContainsAny(resolved.path, "*?[]"), strings.EqualFold(filepath.Ext(resolved.path), ".csv"):
		err = errcode.Invalid.Errorf("%s: on Spark, %s is a directory for Parquet files, with no wildcard in its path", text, option.Out)
	default:
		_, err = caller.Roots.ResolveOutput(resolved.path)
	}
	return sparkjoin.Output{CatalogName: resolved.catalogName, Directory: resolved.path}, err
}

// resolveLocation parses text, and returns an error if caller may not use that location.
func (c *Cluster) resolveLocation(caller *access.Caller, text string) (location, error) {
	if name, ok := strings.CutPrefix(text, tableScheme); ok {
		if !tableNamePattern.MatchString(name) {
			return location{}, errcode.Invalid.Errorf("%.200q is not a table's name, such as table:sales.orders", text)
		}
		return location{catalogName: strings.Split(name, ".")}, c.authorizeTable(caller, name)
	}
	resolved := location{path: text, isLocal: IsLocalPath(text)}
	var err error
	if resolved.isLocal {
		resolved.path, err = caller.Roots.Resolve(text)
	} else {
		err = c.authorizeURL(caller, text)
	}
	if err != nil {
		return location{}, err
	}
	// Hadoop would expand braces, backslashes and ".." into unauthorized paths.
	if strings.ContainsAny(resolved.path, `{}\`) || slices.Contains(strings.Split(resolved.path, "/"), "..") {
		return location{}, errcode.Invalid.Errorf("%s: a path for Spark cannot contain .., braces or a backslash", text)
	}
	return resolved, nil
}

func (c *Cluster) authorizeTable(caller *access.Caller, name string) error {
	hasTablePrefix := caller.TablePrefix != ""
	if hasTablePrefix {
		if err := caller.CheckTable(name); err != nil {
			return err
		}
	}
	return c.checkAllowedPrefixes(caller, tableScheme+name, hasTablePrefix, func(prefix string) bool {
		return strings.HasPrefix(strings.ToLower(tableScheme+name), strings.ToLower(prefix))
	})
}

func (c *Cluster) authorizeURL(caller *access.Caller, url string) error {
	if _, isObjectURL := source.ParseObjectURL(url); isObjectURL {
		if _, err := caller.Roots.Resolve(url); err == nil {
			return nil
		}
	}
	return c.checkAllowedPrefixes(caller, url, false, func(prefix string) bool {
		return strings.HasPrefix(url+"/", strings.TrimSuffix(prefix, "/")+"/")
	})
}

// checkAllowedPrefixes returns a Denied error for the location text unless matchesPrefix
// accepts an element of c.allowedPrefixes. A caller with nil Roots is always allowed. A
// caller with narrower roots than the server is denied unless hasTablePrefix is set, which
// means that text is a table with the token's table prefix.
func (c *Cluster) checkAllowedPrefixes(caller *access.Caller, text string, hasTablePrefix bool, matchesPrefix func(string) bool) error {
	switch {
	case caller.Roots == nil:
		return nil
	case caller.Roots != c.serverRoots && !hasTablePrefix:
		return errcode.Denied.Errorf("%s: outside the data roots of token %q", text, caller.Name)
	case !slices.ContainsFunc(c.allowedPrefixes, matchesPrefix):
		return errcode.Denied.Errorf("%s: outside the server's %s and %s", text, option.DataRoot, option.SparkAllow)
	}
	return nil
}
