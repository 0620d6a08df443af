package physical

import "strings"

// deterministicFunctions lists common built-in functions, as plans print them, whose result
// depends only on their arguments. Spark's own flag cannot replace this list, because it marks
// every Scala, Java and Hive UDF as deterministic by default.
const deterministicFunctions = `abs add_months array array_contains ascii cast ceil coalesce concat concat_ws Contains conv crc32
	date_add date_format date_sub date_trunc datediff dayofmonth dayofweek element_at EndsWith exp explode floor from_json
	from_unixtime from_utc_timestamp get_json_object gettimestamp greatest hash hex hour initcap instr isnan isnotnull isnull
	knownfloatingpointnormalized knownnotnull least length ln locate lower lpad ltrim md5 minute month named_struct
	normalizenanandzero pmod posexplode power quarter regexp_extract regexp_replace repeat replace reverse RLIKE round rpad rtrim
	second sequence sha1 sha2 size split sqrt StartsWith struct substring substring_index to_json to_utc_timestamp translate trim
	trunc try_cast unix_timestamp upper weekofyear xxhash64 year`

// planConstructors lists the other names that a plan prints before a parenthesis: types, options,
// partitionings and the filters that are pushed down to a file scan.
const planConstructors = `And CachedRDDBuilder CatalogFileIndex char decimal DecimalType EqualNullSafe EqualTo GreaterThan
	GreaterThanOrEqual HashedRelationBroadcastMode hashpartitioning In InMemoryFileIndex IsNotNull IsNull LessThan LessThanOrEqual List
	Not Or PreparedDeltaFileIndex RoundRobinPartitioning Some StorageLevel StringContains StringEndsWith StringStartsWith varchar`

// UnknownFunctionPattern selects one opening parenthesis for each call of a function that is not
// known to be deterministic, and nothing else. It applies to the output of EXPLAIN FORMATTED, which
// does not truncate expression lists, as StructurePattern does to that of EXPLAIN COST. A string
// literal that resembles a call is also selected.
var UnknownFunctionPattern = `(?i:\b(?:` + strings.Join(strings.Fields(deterministicFunctions+" "+planConstructors), "|") + `))\(|\w(\()`
