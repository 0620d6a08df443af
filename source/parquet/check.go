package parquet

import "io"

// CheckStructure decodes the footer and every page header of the Parquet file, and
// decompresses every page. Call it before passing an untrusted file to a third-party Parquet
// reader, because those readers do not validate declared sizes or nesting depth.
func CheckStructure(file *io.SectionReader) error {
	f, err := new(footerReader).readFooter(file, file.Size())
	if err != nil {
		return err
	}
	var c cursor
	for _, group := range f.rowGroups {
		for i, chunk := range group.chunks {
			c.resetToChunk(file, &f.leaves[i], chunk, localReadAhead)
			for c.unreadValues > 0 {
				c.unreadRows = 0
				if err := c.ensurePage(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
