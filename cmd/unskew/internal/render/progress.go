package render

import (
	"cmp"
	"io"
	"os"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// ProgressBar draws the Stage and the Done/Total ratio of a pb.Progress on a terminal. It is
// not safe for concurrent use.
type ProgressBar struct {
	terminal io.Writer
	bar      *progressbar.ProgressBar
	stage    string
	total    int64
}

// NewProgressBar returns a ProgressBar that draws on w. If w is not a terminal, its methods
// are no-ops.
func NewProgressBar(w io.Writer) *ProgressBar {
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &ProgressBar{terminal: file}
	}
	return new(ProgressBar)
}

// Update redraws the bar with progress. It starts a new bar if progress.Stage or
// progress.Total has changed.
func (p *ProgressBar) Update(progress *pb.Progress) {
	if p.terminal == nil {
		return
	}
	if p.bar == nil || progress.GetStage() != p.stage || progress.GetTotal() != p.total {
		p.Clear()
		p.stage = progress.GetStage()
		p.total = progress.GetTotal()
		p.bar = progressbar.NewOptions64(cmp.Or(p.total, -1), // a total of -1 selects a spinner
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(cmp.Or(p.stage, "waiting")),
			progressbar.OptionSetWidth(30), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = p.bar.Set64(progress.GetDone())
	_ = p.bar.RenderBlank() // Set64 redraws only when the percentage changes
}

// Clear erases the progress bar from the terminal line. It is a no-op if Update has not
// drawn one.
func (p *ProgressBar) Clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
