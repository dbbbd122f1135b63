// A `NUMBER` of `WORDS` words, and loads of 16 bytes of them.
import halcyte;
import halcyte_collectives;

typealias T = NUMBER;
static const uint PACK = 4 / WORDS;
typealias Pack = vector<T, PACK>;

#if WORDS == 1
uint2 toWords(T number) { return uint2(bit_cast<uint>(number), 0); }
T fromWords(uint2 words) { return bit_cast<T>(words.x); }
#else
uint2 toWords(T number) { return bit_cast<uint2>(number); }
T fromWords(uint2 words) { return bit_cast<T>(words); }
#endif

// For spans that are not aligned, and for the last tile. `missing` stands for the numbers past the end.
Pack loadSingly(Span<T> numbers, uint pack, T missing) {
    var result = Pack(missing);
    [ForceUnroll] for (uint i = 0; i < PACK; i++)
        if (pack * PACK + i < numbers.len) result[i] = numbers[pack * PACK + i];
    return result;
}
