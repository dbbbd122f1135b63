// Keys of `WORDS` words, and their digits of eight bits.
import halcyte;
import halcyte_collectives;

static const uint RADIX = 256;

#if WORDS == 1
typealias Key = uint;
Key keyOf(uint2 words) { return words.x; }
uint2 wordsOf(Key key) { return uint2(key, 0); }
#else
typealias Key = uint2;
Key keyOf(uint2 words) { return words; }
uint2 wordsOf(Key key) { return key; }
#endif

// The bits of a key from `shift` up, once they are in the order of an unsigned integer. `flip` has the sign bit of a
// signed type, and is inverted for a descending sort.
uint bitsOf(Key key, uint2 flip, uint shift) {
    var words = wordsOf(key);
#if FLOAT
    // A negative float rises as its magnitude falls.
    let negative = uint(int(words[WORDS - 1]) >> 31);
    words ^= WORDS == 1 ? uint2(negative >> 1, 0) : uint2(negative, negative >> 1);
#endif
#if WORDS == 1
    return words.x >> shift ^ flip.x >> shift;
#else
    words ^= flip;
    return shift >= 32 ? words.y >> (shift - 32) : words.x >> shift | words.y << 1 << (31 - shift);
#endif
}
