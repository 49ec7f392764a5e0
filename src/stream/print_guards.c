#include "stream/print_guards.h"

#define MAX_DEPTH 500
#define MAX_NESTED_GUARDS 4 /* each evaluates its operand twice */
#define MAX_ELEMENT_BYTES 8
#define MAX_WIDTH_DIGITS 3

/* Stands in *slot as: operand COMPARISON limit ? operand : otherwise */
struct print_guard {
	struct print_guard *previous;
	struct tep_print_arg **slot;
	struct tep_print_arg choice, test, branches, limit, otherwise;
};

struct guard_rule {
	const char *comparison, *limit, *otherwise;
};

static const struct guard_rule divisor = { "!=", "0", "0xffffffffffffffff" },
			       byte_count = { "<", "65536", "0" },
			       element_count = { "<", "8192", "0" };

struct guard_walk {
	struct tacho_print_guards *guards;
	struct tep_event *format;
	unsigned depth, nested_guards;
};

static bool visit(struct guard_walk walk, struct tep_print_arg *arg);

static struct tep_print_arg operation(const char *op, struct tep_print_arg *left,
				      struct tep_print_arg *right)
{
	return (struct tep_print_arg){ .type = TEP_PRINT_OP, .op = { (char *)op, 0, left, right } };
}

static bool guard(struct guard_walk walk, struct tep_print_arg **slot,
		  const struct guard_rule *rule)
{
	struct print_guard *made = tacho_arena_new(&walk.guards->arena, struct print_guard);

	if (!made || ++walk.nested_guards > MAX_NESTED_GUARDS || !visit(walk, *slot))
		return false;
	*made = (struct print_guard){
		.previous = walk.guards->last,
		.slot = slot,
		.choice = operation("?", &made->test, &made->branches),
		.test = operation(rule->comparison, *slot, &made->limit),
		.branches = operation(":", *slot, &made->otherwise),
		.limit = { .type = TEP_PRINT_ATOM, .atom = { (char *)rule->limit } },
		.otherwise = { .type = TEP_PRINT_ATOM, .atom = { (char *)rule->otherwise } },
	};
	*slot = &made->choice;
	walk.guards->last = made;
	return true;
}

static const struct tep_format_field *field_in(const struct tep_format_field *field,
					       const char *name)
{
	while (field && strcmp(field->name, name) != 0)
		field = field->next;
	return field;
}

const struct tep_format_field *tacho_format_field(const struct tep_event *format, const char *name)
{
	const struct tep_format_field *own = name ? field_in(format->format.fields, name) : NULL;

	return own || !name ? own : field_in(format->format.common_fields, name);
}

static bool has_small_elements(const struct guard_walk *walk, const struct tep_print_arg *array)
{
	while (array->type == TEP_PRINT_TYPE)
		array = array->typecast.item;
	if (array->type == TEP_PRINT_FIELD)
		return tacho_format_field(walk->format, array->field.name)->elementsize <=
		       MAX_ELEMENT_BYTES;
	return array->type != TEP_PRINT_DYNAMIC_ARRAY ||
	       array->dynarray.field->elementsize <= MAX_ELEMENT_BYTES;
}

static bool visit_operation(struct guard_walk walk, struct tep_print_arg_op *op)
{
	if (!op->op || !op->right || !visit(walk, op->left))
		return false;
	if (op->op[0] == '/' || op->op[0] == '%')
		return guard(walk, &op->right, &divisor);
	if (op->op[0] == '[')
		return has_small_elements(&walk, op->left) &&
		       guard(walk, &op->right, &element_count);
	if (op->op[0] == '?' && op->right->type != TEP_PRINT_OP)
		return false;
	return visit(walk, op->right);
}

static bool has_texts(const struct tep_print_flag_sym *symbol)
{
	while (symbol && symbol->value && symbol->str)
		symbol = symbol->next;
	return !symbol;
}

static bool visit(struct guard_walk walk, struct tep_print_arg *arg)
{
	if (!arg || ++walk.depth > MAX_DEPTH)
		return false;
	switch ((int)arg->type) {
	case TEP_PRINT_NULL:
		return true;
	case TEP_PRINT_ATOM:
		return arg->atom.atom;
	case TEP_PRINT_FIELD:
		return tacho_format_field(walk.format, arg->field.name);
	case TEP_PRINT_STRING:
		return tacho_format_field(walk.format, arg->string.string);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return arg->dynarray.field;
	case TEP_PRINT_FLAGS:
		return has_texts(arg->flags.flags) && visit(walk, arg->flags.field);
	case TEP_PRINT_SYMBOL:
		return has_texts(arg->symbol.symbols) && visit(walk, arg->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return visit(walk, arg->hex.field) &&
		       (arg->hex.field->type == TEP_PRINT_FIELD ||
			arg->hex.field->type == TEP_PRINT_DYNAMIC_ARRAY) &&
		       guard(walk, &arg->hex.size, &byte_count);
	case TEP_PRINT_INT_ARRAY:
		return visit(walk, arg->int_array.field) &&
		       (arg->int_array.field->type == TEP_PRINT_FIELD ||
			arg->int_array.field->type == TEP_PRINT_DYNAMIC_ARRAY) &&
		       visit(walk, arg->int_array.el_size) &&
		       guard(walk, &arg->int_array.count, &element_count);
	case TEP_PRINT_TYPE:
		return arg->typecast.type && visit(walk, arg->typecast.item);
	case TEP_PRINT_OP:
		return visit_operation(walk, &arg->op);
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_BITMASK + 3: /* TEP_PRINT_CPUMASK, which older headers lack */
		return tacho_format_field(walk.format, arg->bitmask.bitmask);
	default:
		return false;
	}
}

/* A width could ask for gigabytes of padding. In %*p, it is the length of the data instead. */
static bool has_small_widths(const char *text)
{
	while ((text = strchr(text, '%'))) {
		const size_t length = strspn(++text, "#-+ .*0123456789hlLzZ");

		for (size_t i = 0; i < length; i++)
			if (strspn(text + i, "0123456789") > MAX_WIDTH_DIGITS ||
			    (text[i] == '*' && text[length] != 'p' &&
			     (text[i - 1] != '.' || text[length] != 's')))
				return false;
		text += length + (text[length] == '%');
	}
	return true;
}

bool tacho_print_guards_add(struct tacho_print_guards *guards, struct tep_event *format)
{
	/* The samples of ftrace:bprint choose formats of their own. */
	if (format->flags & TEP_EVENT_FL_ISBPRINT || !format->print_fmt.format ||
	    !has_small_widths(format->print_fmt.format))
		return false;
	for (struct tep_print_arg *arg = format->print_fmt.args; arg; arg = arg->next)
		if (!visit((struct guard_walk){ guards, format, 0, 0 }, arg))
			return false;
	return true;
}

void tacho_print_guards_fini(struct tacho_print_guards *guards)
{
	for (struct print_guard *made = guards->last; made; made = made->previous)
		*made->slot = made->test.op.left;
	tacho_arena_fini(&guards->arena);
	guards->last = NULL;
}
