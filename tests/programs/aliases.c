/* Functions with several names each. The one that reports should show has "wins" in it. */
#define FUNCTION(name, result)                                                                     \
	int name(void);                                                                            \
	int name(void)                                                                             \
	{                                                                                          \
		return result;                                                                     \
	}
#define ALIAS(name, of, ...) int name(void) __attribute__((alias(#of), ##__VA_ARGS__))

FUNCTION(strong_wins, 1);
ALIAS(a_weak_name_that_is_longer, strong_wins, weak);

static FUNCTION(a_local_name_that_is_longer, 2);
ALIAS(global_wins, a_local_name_that_is_longer);

FUNCTION(plain_wins, 3);
ALIAS(_underscored_and_longer, plain_wins); /* NOLINT(bugprone-reserved-identifier) */

FUNCTION(brief, 4);
ALIAS(the_longer_name_wins, brief);

/* An exported label without a size, then a function that stripping leaves without a name. */
__asm__(".text\n"
	".globl sizeless\n"
	".type sizeless, @function\n"
	"sizeless: .cfi_startproc; nop; ret; .cfi_endproc\n"
	".type hidden, @function\n"
	"hidden: .cfi_startproc; nop; ret; .cfi_endproc\n"
	".size hidden, . - hidden\n");
