// Package render formats API responses as terminal text.
//
// Each Write function writes the text form of one response:
//
//	render.WriteProfile(os.Stdout, profile, render.DefaultHotKeyLimit)
//
// Keys and names come from user data, so their control characters are escaped. The Write
// functions ignore write errors; pass a buffer, or a writer that records errors. They are
// stateless and safe for concurrent use.
package render
