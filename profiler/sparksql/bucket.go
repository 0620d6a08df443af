package sparksql

// A key's bucket is hash >> bucketShift, the top 16 bits of its hash, so there are bucketCount
// buckets. The same bits index the sketch's HyperLogLog registers, whose precision is 16.
const (
	bucketShift = 48
	bucketCount = 1 << (64 - bucketShift)
)

const (
	// bucketSQL is the SQL expression for the bucket index of a row from selectHashes. An
	// excluded row has the index bucketCount.
	bucketSQL = "IF(other, 65536, CAST(shiftrightunsigned(h, 48) AS INT))"

	// registerSQL is the SQL expression that encodes the HyperLogLog register of bucket b, whose
	// smallest hash is h. The encoding, called REGISTER, is 64*b plus the bit length of the low
	// 48 bits of h, in hexadecimal.
	registerSQL = "hex(64 * b + length(bin(h & 281474976710655L)))"
)

// parseRegister parses text, a result of registerSQL. It returns a hash with the encoded
// bucket and bit length, which updates a HyperLogLog in the same way as the bucket's smallest
// hash.
func (p *resultParser) parseRegister(text string) uint64 {
	register := p.parseHex(text)
	bucket, bitLength := register/64, min(register%64, bucketShift)
	return bucket<<bucketShift | 1<<bitLength>>1
}
