/*
 * The hash table: an index from hashes to dense ids. The caller keeps the items, in a vector,
 * and says which are equal. For plain keys, use tacho_table or tacho_strings, which build on it.
 */
#ifndef TACHO_BASE_HASH_H
#define TACHO_BASE_HASH_H

#include "base/macros.h"

#define TACHO_NO_ID UINT32_MAX

struct tacho_hash_slot {
	uint32_t hash;
	uint32_t id_plus_1; /* 0: empty */
};

/** All zeros is empty. */
struct tacho_hash {
	struct tacho_hash_slot *slots;
	uint32_t mask, count;
};

typedef bool tacho_hash_match(const void *wanted, uint32_t id);

static inline uint64_t tacho_hash_mix(uint64_t hash, uint64_t word)
{
	/* The odd constants are the fractions of the golden ratio and of the root of 3. */
	unsigned __int128 product =
		(unsigned __int128)(hash ^ word ^ 0xbb67ae8584caa73b) * 0x9e3779b97f4a7c15;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t tacho_hash_bytes(const void *bytes, size_t size)
{
	const unsigned char *at = bytes;
	uint64_t hash = size, word;

#pragma GCC unroll 4
	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = tacho_hash_mix(hash, word);
	}
	if (!size)
		return hash;
	for (word = 0; size; size--)
		word = word << 8 | *at++;
	return tacho_hash_mix(hash, word);
}

/** The id with this hash that `match` accepts, or TACHO_NO_ID. */
static TACHO_HOT_INLINE uint32_t tacho_hash_find(const struct tacho_hash *index, uint32_t hash,
						 tacho_hash_match *match, const void *wanted)
{
	if (!index->slots)
		return TACHO_NO_ID;
	for (uint32_t at = hash & index->mask;; at = (at + 1) & index->mask) {
		struct tacho_hash_slot slot = index->slots[at];

		if (!slot.id_plus_1)
			return TACHO_NO_ID;
		if (slot.hash == hash && match(wanted, slot.id_plus_1 - 1))
			return slot.id_plus_1 - 1;
	}
}

/** Start fetching the slot for a hash that will soon be looked up. */
static inline void tacho_hash_prefetch(const struct tacho_hash *index, uint32_t hash)
{
	if (index->slots)
		__builtin_prefetch(&index->slots[hash & index->mask]);
}

static inline bool tacho_hash_match_any(const void *wanted, uint32_t id)
{
	(void)wanted;
	(void)id;
	return true;
}

/** The id that a look-up will most likely give, so that its item can be fetched; or TACHO_NO_ID. */
static inline uint32_t tacho_hash_guess(const struct tacho_hash *index, uint32_t hash)
{
	return tacho_hash_find(index, hash, tacho_hash_match_any, NULL);
}

/** Make room for `more` ids; false without memory. */
bool tacho_hash_reserve(struct tacho_hash *index, size_t more);

/** Add an id that is not there yet; false without memory. */
bool tacho_hash_insert(struct tacho_hash *index, uint32_t hash, uint32_t id);

void tacho_hash_fini(struct tacho_hash *index);

#endif
