package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// table formats rows of text cells as aligned columns.
type table struct {
	// align has one byte per column: 'l' for left-aligned or 'r' for right-aligned.
	align string
	rows  [][]string
}

func newTable(align string, headings ...string) *table {
	return &table{align: align, rows: [][]string{headings}}
}

func (t *table) addRow(cells ...string) { t.rows = append(t.rows, cells) }

// writeTo writes t.rows to w, padding each column to its widest cell. It omits a column
// whose cells are all empty.
func (t *table) writeTo(w io.Writer) {
	widths := make([]int, len(t.align))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			switch {
			case widths[i] == 0:
			case t.align[i] == 'r':
				line.WriteString("  " + padding + cell)
			default:
				line.WriteString("  " + cell + padding)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}
