package audit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/names"
)

// blockSize is how much of a file is read at a time.
const blockSize = 64 << 10

// A Filter picks records. Its zero value picks all.
type Filter struct {
	Tool     string // a pattern, in which * stands for any text, for either name of a renamed tool
	Caller   string // likewise
	Script   string // likewise; it picks only calls that a script made
	Decision string
	Since    time.Time
}

func (f *Filter) picks(r *Record) bool {
	return (f.Tool == "" || names.Match(f.Tool, r.Tool) || r.OriginalTool != "" && names.Match(f.Tool, r.OriginalTool)) &&
		(f.Caller == "" || names.Match(f.Caller, r.Caller)) &&
		(f.Script == "" || r.Script != "" && names.Match(f.Script, r.Script)) &&
		(f.Decision == "" || f.Decision == r.Decision) &&
		(f.Since.IsZero() || !r.Time.Before(f.Since))
}

// A Reader reads a log in the order in which calls ended. It holds up no writer,
// and is not safe for concurrent use.
type Reader struct {
	Damaged int // lines passed over because they hold no record
	Newer   int // lines passed over because a newer version wrote them

	path   string
	filter Filter
	done   []*os.File // read to their end; while one is open, no other file can take its identity
	queue  []*os.File // the one being read, then any newer
	buffer *bufio.Reader
	line   []byte // read so far, up to maxLine
	err    error
}

// NewReader returns a reader of the log at path, which need not exist yet. The caller must close it.
func NewReader(path string, filter Filter) *Reader {
	return &Reader{path: resolve(path), filter: filter, buffer: bufio.NewReaderSize(nil, blockSize)}
}

// Records yields the records not yet read, up to the log's present end. To follow
// a log, range over it again from time to time; rotation is followed too.
// Check [Reader.Err] afterwards.
func (r *Reader) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		if r.err = r.findFiles(); r.err != nil || len(r.queue) == 0 {
			return
		}
		for r.drain(yield) && len(r.queue) > 1 {
			r.done, r.queue = append(r.done, r.queue[0]), r.queue[1:]
			r.buffer.Reset(r.queue[0])
			if len(r.line) > 0 {
				r.line = r.line[:0]
				r.Damaged++
			}
		}
	}
}

// drain reports whether it reached the end of the file. A line that has not ended is kept for the next time.
func (r *Reader) drain(yield func(Record) bool) bool {
	for {
		part, err := r.buffer.ReadSlice('\n')
		r.line = append(r.line, part[:min(len(part), maxLine-len(r.line))]...)
		switch err {
		case nil:
		case bufio.ErrBufferFull:
			continue
		case io.EOF:
			return true
		default:
			r.err = err
			return false
		}
		record, picked := r.parse(r.line)
		r.line = r.line[:0]
		if picked && !yield(record) {
			return false
		}
	}
}

// parse returns a line's record, and whether the filter picks it. It counts a line that it cannot read.
func (r *Reader) parse(line []byte) (record Record, picked bool) {
	line = bytes.TrimPrefix(line, []byte("\ufeff")) // An editor may have saved the log.
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return record, false
	}
	err := record.UnmarshalJSON(line)
	if err == errNewer {
		r.Newer++
	} else if err != nil {
		r.Damaged++
	}
	return record, err == nil && r.filter.picks(&record)
}

// findFiles queues the files that are new since the last look.
func (r *Reader) findFiles() error {
	found, err := openBoth(r.path)
	if err != nil {
		return err
	}
	started := len(r.queue) > 0
	r.done = slices.DeleteFunc(r.done, func(file *os.File) bool {
		gone := !among(found, file)
		if gone {
			file.Close()
		}
		return gone
	})
	for _, file := range found {
		if among(r.done, file) || among(r.queue, file) {
			file.Close()
		} else {
			r.queue = append(r.queue, file)
		}
	}
	if started {
		return r.rewindIfEmptied()
	}
	if len(r.queue) > 0 {
		r.buffer.Reset(r.queue[0])
	}
	return nil
}

func (r *Reader) rewindIfEmptied() error {
	file := r.queue[0]
	info, err := file.Stat()
	if err != nil {
		return err
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	if err == nil && info.Size() < offset {
		_, err = file.Seek(0, io.SeekStart)
		r.buffer.Reset(file)
		r.line = r.line[:0]
	}
	return err
}

// openBoth opens those of a log's files that exist, older first, as they were at one moment.
func openBoth(path string) ([]*os.File, error) {
	for {
		var opened [3]*os.File
		var errs [3]error
		for i, name := range [...]string{path + olderSuffix, path, path + olderSuffix} {
			// Unlike os.Open, this lets a writer on Windows rename the file meanwhile.
			opened[i], errs[i] = os.OpenInRoot(filepath.Dir(name), filepath.Base(name))
			if errors.Is(errs[i], fs.ErrNotExist) {
				errs[i] = nil
			}
		}
		err := errors.Join(errs[:2]...)
		rotated := errs[2] == nil && !same(opened[0], opened[2])
		var found []*os.File
		for i, file := range opened {
			if file != nil && i < 2 && err == nil && !rotated {
				found = append(found, file)
			} else if file != nil {
				file.Close()
			}
		}
		if err != nil || !rotated {
			return found, err
		}
	}
}

func among(files []*os.File, file *os.File) bool {
	return slices.ContainsFunc(files, func(other *os.File) bool { return same(file, other) })
}

func same(a, b *os.File) bool {
	if a == nil || b == nil {
		return a == b
	}
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Err returns the error that ended the last range over [Reader.Records], if any did.
func (r *Reader) Err() error { return r.err }

// Close closes the log's files.
func (r *Reader) Close() error {
	var err error
	for _, file := range slices.Concat(r.done, r.queue) {
		err = errors.Join(err, file.Close())
	}
	r.done, r.queue = nil, nil
	return err
}
