package history

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"time"
)

// A local file of version 1 is a row of blocks, each of which can be found and read without the others:
//
//	marker                   4 bytes
//	first and last time      8 + 8, nanoseconds since 1970
//	CRC of the measurement   4
//	length and CRC of body   4 + 4
//	CRC of all the above     4
//	body                     DEFLATE
//
// Integers are little-endian and CRCs are IEEE. A body holds the measurement and then, for each point, its time less
// that of the one before (a varint), a byte that is 1 if new keys follow, the keys (three counted lists), and the
// values. A string follows its length and a list its count, both unsigned varints; a number is a float64.
// A finished file ends in a seal: a block without a body, whose times span the whole file.
const (
	blockMarker = "\xffAH\x01"
	headerBytes = 36
)

var errDamaged = errors.New("damaged block")

type header struct {
	FirstNano, LastNano int64
	MeasurementCRC      uint32
	BodyBytes, BodyCRC  uint32
}

func (h header) encode() []byte {
	out, _ := binary.Append([]byte(blockMarker), binary.LittleEndian, h) // fails only for a type of no fixed size
	return binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}

func decodeHeader(data []byte) (h header, ok bool) {
	if len(data) < headerBytes || !bytes.HasPrefix(data, []byte(blockMarker)) ||
		crc32.ChecksumIEEE(data[:headerBytes-4]) != binary.LittleEndian.Uint32(data[headerBytes-4:]) {
		return h, false
	}
	_, err := binary.Decode(data[len(blockMarker):], binary.LittleEndian, &h)
	return h, err == nil
}

// emptySpan is the header that no time has widened yet.
var emptySpan = header{FirstNano: math.MaxInt64, LastNano: math.MinInt64}

func (h *header) widen(firstNano, lastNano int64) {
	h.FirstNano, h.LastNano = min(h.FirstNano, firstNano), max(h.LastNano, lastNano)
}

// encodeBlock takes points of one measurement.
func encodeBlock(points []Point, compressor *flate.Writer) (header, []byte) {
	var body bytes.Buffer
	compressor.Reset(&body)
	_, _ = compressor.Write(encodeBody(points)) // a buffer cannot fail
	_ = compressor.Close()
	h := emptySpan
	for _, p := range points {
		h.widen(p.Time.UnixNano(), p.Time.UnixNano())
	}
	h.MeasurementCRC = crc32.ChecksumIEEE([]byte(points[0].Measurement))
	h.BodyBytes, h.BodyCRC = uint32(body.Len()), crc32.ChecksumIEEE(body.Bytes())
	return h, append(h.encode(), body.Bytes()...)
}

func encodeBody(points []Point) []byte {
	out := appendString(nil, points[0].Measurement)
	var keys, lastKeys []byte
	var lastNano int64
	for _, p := range points {
		out = binary.AppendVarint(out, p.Time.UnixNano()-lastNano)
		lastNano = p.Time.UnixNano()
		keys = appendKeyList(appendKeyList(appendKeyList(keys[:0], p.Tags), p.Numbers), p.Texts)
		if bytes.Equal(keys, lastKeys) {
			out = append(out, 0)
		} else {
			out = append(append(out, 1), keys...)
			keys, lastKeys = lastKeys, keys
		}
		for _, tag := range p.Tags {
			out = appendString(out, tag.Value)
		}
		for _, number := range p.Numbers {
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(number.Value))
		}
		for _, text := range p.Texts {
			out = appendString(out, text.Value)
		}
	}
	return out
}

func appendString(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func appendKeyList[T keyed](out []byte, list []T) []byte {
	out = binary.AppendUvarint(out, uint64(len(list)))
	for _, item := range list {
		out = appendString(out, item.key())
	}
	return out
}

// scanBlocks adds what a file holds to an answer, and tells of each stretch of bytes that it cannot read.
// It looks into no body that the question does not concern.
func scanBlocks(data []byte, found *answer, damaged func(start, end int)) error {
	wanted := crc32.ChecksumIEEE([]byte(found.measurement))
	for at := 0; at < len(data); {
		h, ok := decodeHeader(data[at:])
		if ok && int64(h.BodyBytes) <= int64(len(data)-at-headerBytes) {
			body := data[at+headerBytes:][:h.BodyBytes]
			var err error
			if len(body) > 0 && h.MeasurementCRC == wanted && found.overlaps(h.FirstNano, h.LastNano) {
				err = decodeBlock(h, body, found.add)
			}
			if err == nil {
				at += headerBytes + len(body)
				continue
			} else if !errors.Is(err, errDamaged) {
				return err
			}
		}
		next := len(data)
		if i := bytes.Index(data[at+1:], []byte(blockMarker)); i >= 0 {
			next = at + 1 + i
		}
		damaged(at, next)
		at = next
	}
	return nil
}

func decodeBlock(h header, body []byte, visit func(Point) error) error {
	if crc32.ChecksumIEEE(body) != h.BodyCRC {
		return errDamaged
	}
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(body)), maxPointBytes+1))
	if err != nil || len(plain) > maxPointBytes {
		return errDamaged
	}
	return decodeBody(plain, visit)
}

func decodeBody(body []byte, visit func(Point) error) error {
	in := cursor{rest: body}
	measurement := in.text()
	var tags []Tag
	var numbers []Number
	var texts []Text
	var nano int64
	for len(in.rest) > 0 {
		nano += in.signed()
		if in.unsigned() != 0 {
			tags = keyList(&in, func(key string) Tag { return Tag{Key: key} })
			numbers = keyList(&in, func(key string) Number { return Number{Key: key} })
			texts = keyList(&in, func(key string) Text { return Text{Key: key} })
		}
		p := Point{time.Unix(0, nano).UTC(), measurement, slices.Clone(tags), slices.Clone(numbers), slices.Clone(texts)}
		for i := range p.Tags {
			p.Tags[i].Value = in.text()
		}
		for i := range p.Numbers {
			p.Numbers[i].Value = in.float()
		}
		for i := range p.Texts {
			p.Texts[i].Value = in.text()
		}
		if in.failed {
			break
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	if in.failed {
		return errDamaged
	}
	return nil
}

// A cursor reads zeros once it has failed.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) advance(size int, ok bool) []byte {
	if !ok || size > len(c.rest) {
		c.rest, c.failed = nil, true
		return nil
	}
	taken := c.rest[:size]
	c.rest = c.rest[size:]
	return taken
}

func (c *cursor) unsigned() uint64 {
	value, size := binary.Uvarint(c.rest)
	c.advance(size, size > 0)
	return value
}

func (c *cursor) signed() int64 {
	value, size := binary.Varint(c.rest)
	c.advance(size, size > 0)
	return value
}

func (c *cursor) float() float64 {
	if bits := c.advance(8, true); bits != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(bits))
	}
	return 0
}

func (c *cursor) text() string {
	size := c.unsigned()
	return string(c.advance(int(size), size <= maxTextBytes))
}

func keyList[T any](in *cursor, withKey func(string) T) (list []T) {
	count := in.unsigned()
	if in.advance(0, count <= maxKeys); in.failed {
		return nil
	}
	for range count {
		list = append(list, withKey(in.text()))
	}
	return list
}
