/* Building an stack table's sites and nodes from a profile's frames and stacks. */
#ifndef TACHO_PROFILE_STACK_TRIE_H
#define TACHO_PROFILE_STACK_TRIE_H

#include "profile/stack_table.h"

/** Until tacho_trie_finish, nodes are numbered in order of arrival. */
struct tacho_trie {
	struct tacho_stack_table *stack_table;
	const struct tacho_stack_table_opts *opts;
	const struct tacho_profile *profile;
	struct tacho_table sites, nodes, stacks;
	uint32_t *name_of_function, *site_of_frame; /* ids plus 1; 0: not known yet */
	struct tacho_first_use *first_uses;	    /* of each frame alone, then of each stack */
	struct tacho_placing *placings;
	struct tacho_text scratch;
};

TACHO_MUST_CHECK struct tacho_error *tacho_trie_init(struct tacho_trie *trie,
						     struct tacho_stack_table *stack_table,
						     const struct tacho_profile *profile,
						     const struct tacho_stack_table_opts *opts);
void tacho_trie_fini(struct tacho_trie *trie);

/** Start fetching what tacho_trie_add will need for a entry. */
void tacho_trie_prefetch(const struct tacho_trie *trie, const struct tacho_entry_key *key);

/** The node at which a entry's stack ends; TACHO_NO_ID without memory. */
uint32_t tacho_trie_add(struct tacho_trie *trie, const struct tacho_entry_key *key);

/** Give the stack table its sites and nodes. */
TACHO_MUST_CHECK struct tacho_error *tacho_trie_finish(struct tacho_trie *trie);

/** After that: the stack table's number for a node that tacho_trie_add gave. */
uint32_t tacho_trie_number(const struct tacho_trie *trie, uint32_t node);

#endif
