package main

import (
	"fmt"
	"strings"
)

// tableFile describes one output file. $rows in query is replaced by the requested row count,
// and options is the option list of DuckDB's COPY statement.
type tableFile struct{ name, query, options string }

// macros defines the DuckDB macros that derive pseudorandom numbers from the row index i.
// zipf(u, n) maps a uniform u to a rank from 1 to n with exponent 1.1, by inverse transform
// sampling of the continuous distribution.
const macros = `
	CREATE MACRO bits(i, stream) AS hash(hash(i) // 2 + stream);
	CREATE MACRO unit(i, stream) AS bits(i, stream) / 18446744073709551616.0;
	CREATE MACRO zipf(u, n) AS least(n, round(pow(pow(0.5, -0.1) - u * (pow(0.5, -0.1) - pow(n + 0.5, -0.1)), -10)))::BIGINT;
	CREATE MACRO customer(n) AS 'CUST' || lpad(n::VARCHAR, 6, '0');
	CREATE MACRO id(n) AS md5(n::VARCHAR)::UUID::VARCHAR`

const (
	onehotKey = `CASE WHEN unit(i, 1) < 0.02 THEN NULL WHEN unit(i, 1) < 0.92 THEN customer(1) ELSE customer(2 + bits(i, 2) % 9999) END`
	zipfKey   = `CASE WHEN unit(i, 1) >= 0.01 THEN zipf(unit(i, 2), $rows // 4) END`
	uuidKey   = `id(CASE WHEN unit(i, 1) < 0.15 THEN bits(i, 2) % 3 ELSE bits(i, 2) % ($rows // 2) END)`
	uniqueKey = `(bits(i, 1) >> 1)::BIGINT`

	parquet = "FORMAT parquet"
	csv     = "FORMAT csv"
)

func buildFactQuery(key string) string {
	return `SELECT i AS id, ` + key + ` AS key, (bits(i, 3) % 100000) / 100 AS amount,
		['web', 'store', 'phone', 'partner'][1 + (bits(i, 4) % 4)::INT] || '-' || bits(i, 5) % 50 AS note FROM range($rows) t(i)`
}

func buildDimensionQuery(key, rows string) string {
	return `SELECT ` + key + ` AS key, 'name-' || i AS name, (bits(i, 6) % 200)::INT AS region FROM range(1, ` + rows + ` + 1) t(i)`
}

func listBaseFiles() []tableFile {
	files := []tableFile{
		{"onehot_dim.parquet", buildDimensionQuery("customer(i)", "10000"), parquet},
		{"zipf_dim.parquet", buildDimensionQuery("i", "$rows // 4"), parquet},
	}
	for _, table := range [][2]string{{"onehot", onehotKey}, {"zipf", zipfKey}, {"uuid", uuidKey}, {"unique", uniqueKey}} {
		files = append(files, tableFile{table[0] + ".parquet", buildFactQuery(table[1]), parquet}, tableFile{table[0] + ".csv", buildFactQuery(table[1]), csv})
	}
	return files
}

func listVariantFiles() []tableFile {
	var wide strings.Builder
	for column := range 99 {
		fmt.Fprintf(&wide, "(i * %d) %% 97 AS c%d, ", column+1, column)
		if column == 49 {
			wide.WriteString(zipfKey + " AS key, ")
		}
	}
	rank := `zipf(unit(i, 2), $rows // 4)`
	return []tableFile{
		{"sorted.parquet", buildFactQuery(`zipf(i / $rows, $rows // 4)`), parquet},
		{"late-burst.parquet", buildFactQuery(`CASE WHEN i > $rows * 0.95 THEN i % 20 ELSE ` + uniqueKey + ` END`), parquet},
		{"composite.parquet", buildFactQuery(rank + ` AS key2, ['US', 'US', 'US', 'DE', 'JP'][1 + (bits(i, 7) % 5)::INT]`), parquet},
		{"decimal.parquet", buildFactQuery(`(` + rank + ` / 100)::DECIMAL(18, 2)`), parquet},
		{"date.parquet", buildFactQuery(`DATE '2027-01-01' - zipf(unit(i, 2), 10000)::INT`), parquet},
		{"long-text.parquet", buildFactQuery(`'https://example.com/catalogue/' || repeat('section/', 12) || md5(` + rank + `::VARCHAR)`), parquet},
		{"mostly-null.parquet", buildFactQuery(`CASE WHEN unit(i, 1) < 0.05 THEN ` + rank + ` END`), parquet},
		{"one-row-group.parquet", buildFactQuery(zipfKey), parquet + ", ROW_GROUP_SIZE 1000000000"},
		{"small-files", "SELECT id // ($rows // 2000) AS part, * FROM (" + buildFactQuery(zipfKey) + ")", parquet + ", PARTITION_BY part"},
		{"100-columns.csv", "SELECT " + wide.String() + "FROM range($rows) t(i)", csv},
		{"quoted.csv", buildFactQuery(zipfKey), csv + ", FORCE_QUOTE *"},
		{"zipf.csv.gz", buildFactQuery(zipfKey), csv + ", COMPRESSION gzip"},
		{"zipf.jsonl", buildFactQuery(zipfKey), "FORMAT json"},
	}
}

// listJoinFiles returns the tables that only bench/joins.py reads. Their columns key and
// key2 use the key values of zipf_dim.parquet; the columns store and channel use those of
// join-stores.parquet.
func listJoinFiles() []tableFile {
	const uniformKey = `(10 + bits(i, 2) % ($rows // 4 - 10))::BIGINT`
	formatKey := func(share, hotKey string) string {
		return `IF(unit(i, 1) < ` + share + `, ` + hotKey + `, ` + uniformKey + `)`
	}
	const digests = `list_reduce(list_transform(range(10), lambda n: md5((10 * i + n)::VARCHAR)), lambda a, b: a || b)`
	return []tableFile{
		{"join-null-heavy.parquet", buildFactQuery(formatKey("0.4", "NULL")), parquet},
		{"join-wide-rows.parquet", buildFactQuery(`CASE WHEN unit(i, 1) < 0.05 THEN ` + digests + ` END AS document, ` + formatKey("0.05", "1")), parquet},
		{"join-hot-left.parquet", buildFactQuery(`IF(i < 2, 2, ` + formatKey("0.4", "1") + `)`), parquet},
		{"join-hot-right.parquet", buildDimensionQuery(`IF(i % 2 = 0, 2, (i + 1) // 2)`, "$rows // 2"), parquet},
		{"join-star.parquet", buildFactQuery(`IF(unit(i, 8) < 0.4, NULL, (1 + bits(i, 9) % ($rows // 4))::BIGINT) AS key2, ` +
			`(1 + bits(i, 10) % 1000)::BIGINT AS store, (1 + bits(i, 11) % 20)::BIGINT AS channel, ` + formatKey("0.5", "1")), parquet},
		{"join-stores.parquet", buildDimensionQuery("i", "1000"), parquet},
	}
}
