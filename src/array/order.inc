/* Included once for each unsigned type KEY, with NAMED(name) giving names of its own and REAL the
 * float as wide. Its twin SIGNED is defined if vectors of those can be compared. */

/* Moves the keys below `pivot` to the front, without branches, and returns how many they are. */
static size_t NAMED(partition)(KEY *keys, size_t count, KEY pivot)
{
    size_t done = 0, below = partition_most(sizeof(KEY), keys, count, (uint64_t)pivot, &done);
#pragma GCC unroll 4
    for (size_t i = done; i < count; i++) {
        KEY key = keys[i];
        keys[i] = keys[below];
        keys[below] = key;
        below += key < pivot;
    }
    return below;
}

#ifdef SIGNED
#define FEW (256 / sizeof(KEY))

/* A key goes after as many as are below it, which vectors count without a branch. Equal keys share
 * a place, and then fill the gap that they leave. */
PL_INLINE void NAMED(sort_by_counting)(KEY *keys, size_t count, size_t room)
{
    const KEY top = (KEY)1 << (8 * sizeof(KEY) - 1);
    enum { BYTES = PL_AVX2 ? 32 : 16, LANES = BYTES / sizeof(KEY) };
    typedef SIGNED vector __attribute__((vector_size(BYTES)));
    vector vectors[FEW / LANES], ranks[FEW / LANES];
    SIGNED *values = (SIGNED *)vectors, places[FEW];
    for (size_t j = 0; j < room / LANES; j++)
        vectors[j] = ranks[j] = (vector){0};
    for (size_t i = 0; i < count; i++) {
        values[i] = (SIGNED)(keys[i] ^ top);
        keys[i] = 0;
    }
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t j = 0; j < room / LANES; j++)
            ranks[j] -= values[i] < vectors[j];
    }
#pragma GCC unroll 8
    for (size_t j = 0; j < room / LANES; j++)
        memcpy(places + j * LANES, &ranks[j], sizeof(vector));
    for (size_t i = 0; i < count; i++)
        keys[places[i]] = (KEY)values[i] ^ top;
    KEY highest = 0;
    for (size_t i = 0; i < count; i++)
        keys[i] = highest = PL_MAX(highest, keys[i]);
}
#else
#define FEW 12
#endif

static void NAMED(sort_few)(KEY *keys, size_t count)
{
#ifdef SIGNED
    if (count > FEW / 2)
        return NAMED(sort_by_counting)(keys, count, FEW);
    if (count > 6)
        return NAMED(sort_by_counting)(keys, count, FEW / 2);
#endif
    for (size_t i = 1; i < count; i++) {
        KEY carried = keys[i];
        for (size_t j = i; j; j--) {
            KEY before = keys[j - 1];
            keys[j] = PL_MAX(before, carried);
            carried = PL_MIN(before, carried);
        }
        keys[0] = carried;
    }
}

static void NAMED(place)(KEY *keys, size_t count, size_t rank);

/* A key that is likely to fall just on the longer side of `rank`. */
static KEY NAMED(pivot)(const KEY *keys, size_t count, size_t rank, bool central)
{
    KEY sample[MOST_SAMPLED];
    size_t size = count < 128 ? 3 : PL_MIN(count / 128 + 3, central ? 11 : MOST_SAMPLED);
    uint64_t state = count;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        sample[i] = keys[(size_t)((unsigned __int128)state * count >> 64)];
    }
    double share = (double)rank / (double)count;
    double margin = 1.5 * sqrt(share * (1 - share) * (double)size) + 0.5;
    double at = share * (double)size + (share < 0.5 ? margin : -margin);
    size_t chosen = central ? size / 2 : (size_t)PL_MAX(PL_MIN(at, (double)size - 1), 0);
    NAMED(place)(sample, size, chosen);
    return sample[chosen];
}

/* Leaves [0, *low) below and [*high, count) above some keys that are in their places. One of the
 * two parts may hold keys equal to the pivot, but neither is the whole. */
static void NAMED(split)(KEY *keys, size_t count, KEY pivot, size_t *low, size_t *high)
{
    *low = *high = NAMED(partition)(keys, count, pivot);
    if (*low <= count / 16)
        *high += pivot == (KEY)-1 ? count - *low
                                  : NAMED(partition)(keys + *low, count - *low, pivot + 1);
}

static void NAMED(place)(KEY *keys, size_t count, size_t rank)
{
    while (count > FEW) {
        size_t low, high;
        NAMED(split)(keys, count, NAMED(pivot)(keys, count, rank, false), &low, &high);
        if (rank >= low && rank < high)
            return;
        size_t skipped = rank < low ? 0 : high;
        count = rank < low ? low : count - high;
        keys += skipped;
        rank -= skipped;
    }
    NAMED(sort_few)(keys, count);
}

static void NAMED(split_keys)(KEY *keys, size_t count, size_t *low, size_t *high)
{
    NAMED(split)(keys, count, NAMED(pivot)(keys, count, 0, true), low, high);
}

static void NAMED(sort_keys)(KEY *keys, size_t count)
{
    while (count > FEW) {
        size_t low, high;
        NAMED(split_keys)(keys, count, &low, &high);
        if (low < count - high) {
            NAMED(sort_keys)(keys, low);
            keys += high;
            count -= high;
        } else {
            NAMED(sort_keys)(keys + high, count - high);
            count = low;
        }
    }
    NAMED(sort_few)(keys, count);
}

static const KEY NAMED(top) = (KEY)1 << (8 * sizeof(KEY) - 1);

static size_t NAMED(to_keys)(const plait_type *type, KEY *keys, size_t count)
{
    KEY flip = pl_is_signed(type) ? NAMED(top) : 0, missing = 0;
    if (!pl_is_float(type)) {
        for (size_t i = 0; i < count; i++)
            keys[i] ^= flip;
        return count;
    }
    for (size_t i = 0; i < count; i++) {
        KEY nan = -(KEY)isnan(((REAL *)keys)[i]), negative = -(keys[i] >> (8 * sizeof(KEY) - 1));
        keys[i] = (keys[i] ^ (negative | NAMED(top))) | nan;
        missing -= nan;
    }
    return count - missing;
}

static void NAMED(from_keys)(const plait_type *type, KEY *keys, size_t count)
{
    KEY flip = pl_is_signed(type) || pl_is_float(type) ? NAMED(top) : 0;
    KEY spread = pl_is_float(type) ? (KEY)-1 : 0;
    for (size_t i = 0; i < count; i++)
        keys[i] ^= flip | (spread & ((keys[i] >> (8 * sizeof(KEY) - 1)) - 1));
}

static void NAMED(select)(const plait_type *type, KEY *keys, size_t count, size_t rank,
                          double out[2])
{
    NAMED(place)(keys, count, rank);
    KEY next = (KEY)-1;
    for (size_t i = rank + 1; i < count; i++)
        next = PL_MIN(next, keys[i]);
    KEY pair[] = {keys[rank], next};
    NAMED(from_keys)(type, pair, 2);
    for (int i = 0; i < 2; i++) {
        REAL value;
        memcpy(&value, &pair[i], sizeof value);
        out[i] = value;
    }
}

/* Keys are counted from the least, so that a narrow range loses no bits. */
static int NAMED(rank)(const plait_type *type, KEY *keys, size_t count, uint64_t *out)
{
    for (size_t i = 0; pl_is_float(type) && i < count; i++)
        ((REAL *)keys)[i] += 0; /* -0 equals 0 */
    NAMED(to_keys)(type, keys, count);
    KEY least = (KEY)-1, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = PL_MIN(least, keys[i]);
        greatest = PL_MAX(greatest, keys[i]);
    }
    int position_bits = bits_in(count - 1);
    int dropped = PL_MAX(bits_in(greatest - least) + position_bits - 64, 0);
    for (size_t i = 0; i < count; i++) {
        keys[i] -= least;
        out[i] = (uint64_t)keys[i] >> dropped << position_bits | i;
    }
    return dropped;
}

#undef FEW
#undef SIGNED
#undef KEY
#undef NAMED
#undef REAL
