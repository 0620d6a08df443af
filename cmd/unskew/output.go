package main

import (
	"bytes"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
)

// printReply writes reply to standard output: as indented JSON with --json, and otherwise
// by calling writeText.
func (a *app) printReply(reply proto.Message, writeText func(io.Writer)) error {
	return a.printReplyWithIndent(reply, "  ", writeText)
}

// printReplyWithIndent writes reply to standard output as JSON with --json, and otherwise calls
// writeText. indent is the JSON indentation; an empty indent produces a single line.
func (a *app) printReplyWithIndent(reply proto.Message, indent string, writeText func(io.Writer)) error {
	var output bytes.Buffer
	if a.json {
		text, err := render.FormatJSON(reply, indent)
		if err != nil {
			return err
		}
		output.Write(text)
	} else {
		writeText(&output)
	}
	_, err := output.WriteTo(a.stdout)
	return err
}

// printNotes writes each of notes to a.stderr, with the prefix "note:" and with
// non-printable characters escaped.
func (a *app) printNotes(notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(a.stderr, "note:", render.EscapeLines(note))
	}
}

// stickyErrorWriter records the first write error and fails every later write, so that
// the command exits with an error if its output is lost, as on a full disk.
type stickyErrorWriter struct {
	io.Writer
	err error
}

func (w *stickyErrorWriter) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(p)
	}
	return n, w.err
}
